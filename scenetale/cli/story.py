from typing import Annotated, Literal

import typer

from scenetale.cli.flags import JsonFlag, with_options
from scenetale.cli.terminal import printable
from scenetale_core import uris
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.stories.options import StoryOptions


@with_options
def story(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, URLs or tables.")
    ],
    options: StoryOptions,
    telling: Telling,
    settings: ModelSettings,
    order: Annotated[
        Literal["time", "given"], typer.Option(help="By capture time, or as named or listed.")
    ] = "time",
    as_json: JsonFlag = False,
) -> None:
    """Tell a titled story of each album, one sentence a photo."""
    from scenetale.captioner import Captioner

    captioner = Captioner(**dict(settings))
    for told in captioner.stream_stories(paths, order, **dict(options), **dict(telling)):
        if as_json:
            print(told.model_dump_json(), flush=True)
            continue
        heading = f"{told.title}  ({told.album})" if told.album else told.title
        lines = [f"  {sentence.text}  ({uris.name(sentence.uri)})" for sentence in told.sentences]
        print(*map(printable, [heading, *lines, ""]), sep="\n", flush=True)


def register(app: typer.Typer) -> None:
    app.command()(story)
