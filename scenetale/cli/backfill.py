from typing import Annotated

import typer

from scenetale.cli.flags import with_options
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.stories.options import StoryOptions
from scenetale_jobs.backfill.options import BackfillOptions


@with_options
def backfill(
    source: Annotated[str, typer.Argument(metavar="SRC", help="A folder, or a store's URL.")],
    out: Annotated[str, typer.Argument(metavar="OUT", help="The table: a folder, or an S3 URL.")],
    options: BackfillOptions,
    telling: Telling,
    stories: StoryOptions,
    opinion: SecondOpinion,
    settings: ModelSettings,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Caption a whole library into a table. A rerun does only what is new or changed."""
    from scenetale.cli.progress import report, showing_progress
    from scenetale_core import uris
    from scenetale_jobs.backfill.job import Backfill
    from scenetale_jobs.backfill.stages import Models

    models = Models(telling, settings, opinion, stories)
    with showing_progress() as show, Backfill(source, out, options, models, progress=show) as job:
        summary = job.run()
    report(summary, job.source, options.prune)
    if as_json:
        print(summary.model_dump_json())
    # A link that leads nowhere hides no file that could have had a row.
    if any(not uris.is_local(uri) or uris.local_path(uri).exists() for uri in summary.unreadable):
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(backfill)
