from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from scenetale.cli.flags import with_options
from scenetale.cli.terminal import notify
from scenetale_core.cache import cache_folder
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_models.training.plan import NewStyle, Plan, Sources


@with_options
def train(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder for the weights.")],
    sources: Sources,
    new: NewStyle,
    plan: Plan,
    settings: ModelSettings,
    work: Annotated[
        Path | None, typer.Option(help="For features and checkpoints; in the cache if unset.")
    ] = None,
) -> None:
    """Train weights on your data, or add a style from a text file. Run it again to resume."""
    if not find_spec("spacy"):
        raise ScenetaleError('train needs the `train` extra: pip install ".[train]"')
    work = work or cache_folder() / "training"
    if new.style or new.text:
        if not (new.style and new.text) or sources.corpus or sources.coco:
            raise ScenetaleError("a new style takes --style and --text, and no other data")
        from scenetale_models.training.styling import add_style

        add_style(out, new.style, new.text, new.style_steps, work, settings)
    else:
        from scenetale_models.training import training

        training.train(out, sources, plan, work, settings)
    notify(f"Done. Use the weights with --weights {out}")


def register(app: typer.Typer) -> None:
    app.command()(train)
