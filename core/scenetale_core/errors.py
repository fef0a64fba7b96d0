class ScenetaleError(Exception):
    """A fault that the user can put right. The message is one line that names the cause."""
