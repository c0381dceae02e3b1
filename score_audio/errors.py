"""The root error."""


class ScoreAudioError(Exception):
    """Something that the user can put right. Its message is one line: the cause, then the remedy."""
