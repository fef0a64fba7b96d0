"""The command line. Each module here that has `register(app)` adds its commands.

All of them are imported for `--help`, so they import anything heavy inside the command.
"""

import atexit
import gc
import importlib
import logging
import pkgutil
import sys
from typing import Annotated

import typer

from scenetale.cli.terminal import Notices, notify
from scenetale_core.errors import ScenetaleError


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"scenetale {version('scenetale')}")
        raise typer.Exit


def _scenetale(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Scene graphs, captions and stories for photo and video libraries."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_scenetale,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "register"):
            module.register(app)
    return app


def main() -> None:
    atexit.register(gc.freeze)  # else leaving takes half a second, to sweep up torch's objects
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    log = logging.getLogger("scenetale")
    log.addHandler(Notices())
    log.propagate = False
    try:
        build_app()(prog_name="scenetale")
    except ScenetaleError as error:
        notify(" ".join(str(error).splitlines()))
        sys.exit(1)
