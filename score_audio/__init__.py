"""Align a score with its recording, separate the parts, and replay a part on another instrument."""
