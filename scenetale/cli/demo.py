import shlex
import shutil
from importlib import resources

import typer

from scenetale.cli.flags import with_options
from scenetale_core.options import ModelSettings, Telling

SAMPLES = (
    "astronaut.png",
    "camera.png",
    "chelsea.png",
    "coffee.png",
    "motorcycle_left.png",
    "rocket.jpg",
)


@with_options
def demo(telling: Telling, settings: ModelSettings) -> None:
    """Backfill scikit-image's sample photos on an embedded Ray, and show the results."""
    from scenetale.backfilling import backfill
    from scenetale.cli.progress import report, showing_progress
    from scenetale_core import uris
    from scenetale_core.cache import cache_folder
    from scenetale_core.stories.store import StoryTable
    from scenetale_core.table import Table

    photos, out = cache_folder() / "demo" / "photos", cache_folder() / "demo" / "table"
    photos.mkdir(parents=True, exist_ok=True)
    for name in SAMPLES:
        shutil.copy2(str(resources.files("skimage") / "data" / name), photos)
    options = {**dict(telling), **dict(settings), "address": "local", "refresh": True}
    with showing_progress() as show:
        summary = backfill(photos, out, progress=show, **options)
    report(summary, str(photos))
    table = Table(out)
    for record in table.records(scenes=False):
        print(f"\n{uris.name(record.uri)}: {record.caption or record.error}")
        things = [" ".join([*thing.attributes, thing.label]) for thing in record.objects]
        labels = [thing.label for thing in record.objects]
        pairs = [f"{labels[r.subject]} {r.predicate} {labels[r.object]}" for r in record.relations]
        for part, words in {
            "objects": things,
            "relations": pairs,
            "keywords": record.keywords,
        }.items():
            if words:
                print(f"  {part}: {', '.join(list(dict.fromkeys(words))[:8])}")
    for story in StoryTable(table).read():
        print(f"\nTheir story: {story.title}")
        print("\n".join(f"  {sentence.text}" for sentence in story.sentences))
    print(f"\nThe photos are in {photos}. Next:")
    print(f"  scenetale search {shlex.quote(str(out))} 'a cat'")
    print("  scenetale backfill YOUR_PHOTOS YOUR_TABLE")


def register(app: typer.Typer) -> None:
    app.command()(demo)
