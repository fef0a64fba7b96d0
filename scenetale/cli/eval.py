import json
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from scenetale.cli.flags import with_options
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings, Telling


@with_options
def measure(
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="SET", help="A folder with index.jsonl, or captions in COCO's format."
        ),
    ],
    telling: Telling,
    settings: ModelSettings,
    images: Annotated[Path | None, typer.Option(help="The media's folder, if not SET.")] = None,
    results: Annotated[
        Path | None, typer.Option(help="Score these JSON lines, such as another model's.")
    ] = None,
) -> None:
    """Measure captions, relations or stories against people's."""
    if not find_spec("pycocoevalcap"):
        raise ScenetaleError('eval needs the `train` extra: pip install ".[train]"')
    from scenetale.evaluating import evaluate, read_set

    print(json.dumps(evaluate(read_set(labels, images), results, telling, settings)))


def register(app: typer.Typer) -> None:
    app.command("eval")(measure)
