"""Alignment + recording -> stems."""
