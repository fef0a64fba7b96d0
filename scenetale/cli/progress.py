"""A backfill's progress and summary, on standard error."""

import itertools
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from scenetale.cli.terminal import printable

if TYPE_CHECKING:
    from scenetale_jobs.backfill.summary import Summary

LOG_SECONDS = 30
MOST_NAMED = 10


@contextmanager
def showing_progress() -> Iterator[Callable[[Summary], None]]:
    """A bar on a terminal, and a line every LOG_SECONDS in a log."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    console = Console(stderr=True)
    bar = Progress(
        BarColumn(),
        TextColumn("{task.description}"),
        console=console,
        refresh_per_second=1,
        transient=True,
    )
    task = bar.add_task("listing", total=None)
    recent: deque[tuple[float, int]] = deque(maxlen=64)
    logged = -float("inf")

    def show(summary: Summary) -> None:
        nonlocal logged
        now = time.monotonic()
        line = f"{summary.done:,} of {summary.due:,} files"
        if not summary.due:
            line = f"listing: {summary.files:,} files"
        elif not summary.done:
            line += ", starting"
        elif summary.done == summary.due:
            line += ", finishing"
        else:
            recent.append((now, summary.done))
            if summary.done > recent[0][1] and now > recent[0][0]:
                rate = (summary.done - recent[0][1]) / (now - recent[0][0])
                left = timedelta(seconds=round((summary.due - summary.done) / rate))
                line += f", {rate:.1f} a second, {left} left"
        bar.update(task, description=line, completed=summary.done, total=summary.due or None)
        if not console.is_terminal and now - logged >= LOG_SECONDS:
            logged = now
            print(line, file=sys.stderr, flush=True)

    if console.is_terminal:
        with bar:
            yield show
    else:
        yield show


def report(summary: Summary, source: str, prune: bool = False) -> None:
    lines = [*_name_some("failed", summary.failed), *_name_some("not listed", summary.unreadable)]
    before = f" ({summary.failed_before:,} of them with errors)" if summary.failed_before else ""
    optional = {
        "known by their content": summary.reused,
        "told again": summary.retold,
        "deleted meanwhile": summary.vanished,
        "left for the next run": summary.left,
        "pruned": summary.pruned,
        "story told" if summary.stories == 1 else "stories told": summary.stories,
    }
    counts = [
        f"{summary.captioned:,} captioned",
        f"{summary.skipped:,} skipped{before}",
        f"{len(summary.failed):,} failed",
        *(f"{count:,} {what}" for what, count in optional.items() if count),
    ]
    files = f"{summary.files:,} file{'s' * (summary.files != 1)}"
    lines.append(f"{files} in {timedelta(seconds=round(summary.seconds))}: {', '.join(counts)}.")
    if not summary.files:
        lines.append(f"No photos or videos in {source}{', so nothing was pruned' * prune}.")
    if summary.other_encoder:
        lines.append(
            f"{summary.other_encoder:,} rows are from another encoder: --refresh redoes them."
        )
    print("\n".join(map(printable, lines)), file=sys.stderr)


def _name_some(what: str, causes: dict[str, str]) -> Iterator[str]:
    for uri, cause in itertools.islice(causes.items(), MOST_NAMED):
        yield f"{what}: {uri}: {cause}"
    if len(causes) > MOST_NAMED:
        yield f"{what}: {len(causes) - MOST_NAMED:,} more"
