from pydantic import Field

from scenetale_core.options import Options


class BackfillOptions(Options):
    """Which files a run takes, and where it runs."""

    prune: bool = Field(default=False, description="Drop the rows of files that have been deleted.")
    refresh: bool = Field(
        default=False,
        description="Bring old rows up to these models and options, and try failed files again.",
    )
    exclude: list[str] = Field(
        default=[], description="Pass over names or paths that match this glob. May be repeated."
    )
    limit: int | None = Field(
        default=None, ge=0, description="Do at most this many files in this run."
    )
    stories: bool = Field(default=True, description="Tell each album's story.")
    address: str | None = Field(
        default=None, description="A Ray cluster to run on, in place of an embedded one."
    )
    workers: int | None = Field(
        default=None,
        ge=1,
        description="Encoder actors; as many as the cluster has room for if unset.",
    )
    gpu_jpeg: bool = Field(
        default=False, description="Decode large JPEGs on the GPU: for nodes with few cores."
    )
