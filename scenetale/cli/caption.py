from typing import Annotated

import typer

from scenetale.cli.flags import JsonFlag, with_options
from scenetale.cli.terminal import notify, printable
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.second_opinion import SecondOpinion


@with_options
def caption(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or URLs.")],
    telling: Telling,
    opinion: SecondOpinion,
    settings: ModelSettings,
    as_json: JsonFlag = False,
) -> None:
    """Caption photos and videos, without starting Ray."""
    from scenetale.captioner import Captioner
    from scenetale.inputs import describe_error, is_unreachable

    found = captioned = unreachable = False
    for record in Captioner(**dict(settings), **dict(opinion)).stream(paths, **dict(telling)):
        found, captioned = True, captioned or not record.error
        unreachable = unreachable or is_unreachable(record)
        if record.error:
            notify(describe_error(record))
        if as_json:
            print(record.model_dump_json(), flush=True)
        elif not record.error:
            print(printable(f"{record.uri}: {record.caption}"), flush=True)
            for part in record.segments if len(record.segments) > 1 else ():
                print(f"  {part.start:7.1f} to {part.end:.1f} s: {part.caption}", flush=True)
    if not found:
        raise ScenetaleError(f"no photos or videos in {', '.join(paths)}")
    if unreachable or not captioned:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(caption)
