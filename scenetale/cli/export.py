import sys
from collections import Counter
from typing import Annotated

import typer

from scenetale.cli.flags import with_options
from scenetale.cli.terminal import notify, printable
from scenetale_core.exports.options import Exporting


@with_options
def export(
    out: Annotated[str, typer.Argument(metavar="OUT", help="A table that backfill wrote.")],
    options: Exporting,
) -> None:
    """Write a table's words as listings, sidecars, subtitles or story pages."""
    from scenetale_core.exports.export import export
    from scenetale_core.table import Table

    counts: Counter[str] = Counter()
    for change in export(Table(out), options, sys.stdout.buffer):
        counts[change.action] += 1
        line = f"{change.action} {change.uri}" + (change.note and f": {change.note}")
        if change.action in ("failed", "kept"):
            notify(line)
        elif change.action != "unchanged":
            print(printable(f"would be {line}" if options.dry_run else line))
    if counts or options.format in ("xmp", "vtt"):
        summary = ", ".join(f"{count} {action}" for action, count in counts.items())
        notify((summary or "nothing to export") + " (dry run: nothing written)" * options.dry_run)
    if counts["failed"]:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(export)
