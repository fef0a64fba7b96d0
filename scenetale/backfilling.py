import os
from collections.abc import Callable
from typing import Any

from scenetale_core.options import ModelSettings, Telling
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.stories.options import StoryOptions
from scenetale_jobs.backfill.job import Backfill
from scenetale_jobs.backfill.options import BackfillOptions
from scenetale_jobs.backfill.stages import Models
from scenetale_jobs.backfill.summary import Summary


def backfill(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    progress: Callable[[Summary], None] = lambda summary: None,
    **options: Any,
) -> Summary:
    """Captions what is new or changed under `source` into the table at `out`.

    `options` are those of `scenetale backfill`, such as `prune=True` and `style="romantic"`.
    """
    groups: list[Any] = [
        group(**{name: options.pop(name) for name in group.model_fields if name in options})
        for group in (Telling, ModelSettings, SecondOpinion, StoryOptions)
    ]
    run = BackfillOptions(**options)
    with Backfill(source, out, run, Models(*groups), progress=progress) as job:
        return job.run()
