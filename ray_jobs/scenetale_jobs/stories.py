"""The last step of a backfill: the stories of the albums that it changed."""

import functools
from collections.abc import Collection
from typing import TYPE_CHECKING

from scenetale_core.cluster import running_ray
from scenetale_core.options import ModelSettings, Telling
from scenetale_core.stories.albums import outline_glances
from scenetale_core.stories.options import StoryOptions
from scenetale_core.stories.updates import StoryUpdate
from scenetale_core.table import Table
from scenetale_models.manifest import read_manifest
from scenetale_models.stored_stories import narrate_to_store

if TYPE_CHECKING:
    from scenetale_models.decoder.decoder import Decoder


def tell_albums(
    table: Table,
    telling: Telling,
    settings: ModelSettings,
    options: StoryOptions,
    albums: Collection[str] | None = None,
    refresh: bool = False,
    address: str | None = None,
    decoder: Decoder | None = None,
) -> int:
    """Tells the albums that have changed, among `albums` or all. -> how many stories were told

    Ray starts only if there are any. Given a `decoder`, the work is done with it, in this process.
    """
    manifest = read_manifest(settings)
    current = (manifest.decoder, telling) if refresh else None
    update = StoryUpdate(table, manifest.tellable, options, albums, current)
    update.drop_gone()
    if not update.changed:
        return 0
    if decoder:
        return update.run(
            functools.partial(outline_glances, options=options),
            functools.partial(narrate_to_store, decoder, telling=telling),
        )
    with running_ray(address):
        from scenetale_jobs import story_dataflow  # Ray is slow to import.

        return update.run(
            functools.partial(story_dataflow.outline, options=options),
            functools.partial(story_dataflow.tell, telling=telling, settings=settings),
        )
