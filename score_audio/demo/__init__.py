"""The demo: a short piece, and a recording rendered from it."""
