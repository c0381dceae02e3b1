"""The score: its parts, notes and bars; reading it, and rewriting it for other instruments."""
