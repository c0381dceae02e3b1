"""A stem + its notes -> another instrument."""
