from typing import Annotated

import typer

from scenetale.cli.flags import with_options
from scenetale_core.options import ModelSettings


@with_options
def bench(
    photos: Annotated[str, typer.Argument(metavar="PHOTOS", help="A folder, or a store's URL.")],
    settings: ModelSettings,
    limit: Annotated[int, typer.Option(min=1, help="How many photos to backfill.")] = 1000,
    peer_photos: Annotated[
        int, typer.Option(min=0, help="How many of them the peer captions; 0 leaves it out.")
    ] = 64,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Measure backfill beside a general vision-language model, on the same photos."""
    from scenetale.cli.progress import showing_progress
    from scenetale_jobs.bench import measure

    with showing_progress() as show:
        figures = measure(photos, settings, limit, peer_photos, show)
    if as_json:
        print(figures.model_dump_json())
        return
    print(f"backfill   {figures.photos:,} photos in {figures.seconds:.0f} s, start included")
    steady = figures.steady_rate and f"{figures.steady_rate:.2f} photos/s"
    print(f"steady     {steady or 'too few photos to reach a steady rate'}")
    if figures.peer_rate:
        print(f"peer       {figures.peer_rate:.2f} photos/s on {figures.peer_photos} of them")
        print(
            f"ratio      {figures.ratio:.1f} times the peer{'' if steady else ', start included'}"
        )
    shares = ", ".join(f"{stage} {share:.0%}" for stage, share in figures.cpu_shares.items())
    print(f"CPU time   {shares}; {figures.busy_cores:.2f} cores busy")
    for done, size in figures.peak_memory.items():
        print(f"memory     {size / 1e9:.2f} GB at most, up to photo {done:,}")


def register(app: typer.Typer) -> None:
    app.command()(bench)
