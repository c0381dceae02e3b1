"""Sound, read and written in blocks."""
