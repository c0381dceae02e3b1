"""Pitch, partials and NMF, shared by the stages."""
