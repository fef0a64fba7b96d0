from pydantic import BaseModel


class Summary(BaseModel):
    """What a run has done so far."""

    files: int = 0
    """Photos and videos found."""
    due: int = 0
    """Those that this run takes on."""
    done: int = 0
    """Of those due. The counts below rise only once the rows are committed."""
    captioned: int = 0
    reused: int = 0
    """Renamed, copied or touched, and known by their content."""
    retold: int = 0
    """Given new words from their stored scenes."""
    failed: dict[str, str] = {}
    """The cause, by uri."""
    vanished: int = 0
    """Deleted between being listed and being read."""
    skipped: int = 0
    """Already in the table."""
    failed_before: int = 0
    """Of those skipped."""
    left: int = 0
    """Beyond the limit."""
    pruned: int = 0
    stories: int = 0
    other_encoder: int = 0
    """Rows whose scenes these models cannot use until they are refreshed."""
    unreadable: dict[str, str] = {}
    """Folders and links that could not be listed, with the cause."""
    seconds: float = 0.0
