from pydantic import Field

from scenetale_core.options import Options

TOKEN_VARIABLE = "SCENETALE_TOKEN"


class Listening(Options):
    host: str = Field(
        "127.0.0.1", description=f"Any address but loopback needs a token in {TOKEN_VARIABLE}."
    )
    port: int = Field(8000, ge=1, le=65535, description="The port of the page and the API.")


class Serving(Options):
    """What the server offers, on one machine or on a cluster."""

    library: str | None = Field(
        None, description="A table written by `scenetale backfill`, to show as a gallery."
    )
    capacity: int | None = Field(
        None, ge=1, description="Requests in progress, beyond which come 429s; by cores if unset."
    )
    max_upload_mb: int = Field(512, ge=1, description="The largest request, in MiB.")
