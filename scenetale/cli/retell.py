from collections import Counter
from typing import Annotated, Literal

import typer

from scenetale.cli.flags import with_options
from scenetale.cli.terminal import notify
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.search.query import Selection


@with_options
def retell(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A table that backfill wrote.")],
    telling: Telling,
    selection: Selection,
    settings: ModelSettings,
    only: Annotated[
        Literal["captions", "stories"] | None, typer.Option(help="Leave the others as they are.")
    ] = None,
) -> None:
    """Rewrite a table's captions and stories in another style or length, reading no photo."""
    from rich.console import Console
    from rich.progress import Progress

    from scenetale.library import Library

    library, console = Library(out, **dict(settings)), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Retelling", total=None)
        retold = library.retell(
            only,
            lambda done, total: bar.update(task, completed=done, total=total),
            **dict(telling),
            **dict(selection),
        )
    notify(
        f"retold {retold.captions} captions and {retold.stories} stories"
        + f"; {retold.unchanged} captions were already told so" * bool(retold.unchanged)
    )
    for cause, count in Counter(retold.refused.values()).items():
        notify(f"{count} left as they were: {cause}")
    if retold.refused:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(retell)
