"""Write MusicXML: the user's own, edited for the new instruments, or fresh notation for a score that had none."""
