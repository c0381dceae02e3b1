"""The output folder: what it holds, and how files enter and leave it with nothing lost."""
