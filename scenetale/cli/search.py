from datetime import timedelta
from typing import Annotated

import typer

from scenetale.cli.flags import JsonFlag, with_options
from scenetale.cli.terminal import notify, printable
from scenetale_core.options import ModelSettings
from scenetale_core.search.query import Narrowing


@with_options
def search(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A table that backfill wrote.")],
    narrowing: Narrowing,
    settings: ModelSettings,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[QUERY]", help='Such as "dog on a beach" or "person riding horse".'
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find photos, and moments of videos, by what they show."""
    from scenetale.library import Library

    hits = Library(out, **dict(settings)).search(" ".join(words or []), **dict(narrowing))
    for hit in hits:
        time = "" if hit.start is None else f" at {timedelta(seconds=int(hit.start))}"
        line = f"{hit.score:6.3f}  {hit.uri}{time}: {hit.segment_caption or hit.caption}"
        print(hit.model_dump_json() if as_json else printable(line))
    if not hits:
        notify("nothing found")


def register(app: typer.Typer) -> None:
    app.command()(search)
