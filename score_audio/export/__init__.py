"""Exporters: an output folder in, files for other programs out."""
