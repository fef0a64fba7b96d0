"""What every Ray Data pipeline here needs: silence, plain errors, and outlasting lost actors."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray.data import DataContext

from scenetale_core.errors import ScenetaleError

PATIENCE_SECONDS, MOST_LOSSES_IN_A_ROW = 1800, 3
_LOSSES = (
    ray.exceptions.RayActorError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.OutOfMemoryError,
)
BY_BLOCK: dict[str, Any] = {"batch_size": None, "batch_format": "pyarrow"}
# Advice to a pipeline's author, which would reach every user's terminal.
warnings.filterwarnings(
    "ignore", "`ray_remote_args` is deprecated|The maximum number of concurrent"
)


def despite_losses[Result](attempt: Callable[[], Iterator[Result]]) -> Iterator[Result]:
    """Calls `attempt` again when an actor is lost. It must leave out what it has already given.

    Pools take `max_restarts=0`: Ray's own restarts have no end, and it prints an error at the mere
    asking for them.
    """
    losses = 0
    with one_line_errors():
        while True:
            try:
                for result in attempt():
                    losses = 0
                    yield result
                return
            except ray.exceptions.RayError as error:
                losses += 1
                if not isinstance(_root(error), _LOSSES) or losses > MOST_LOSSES_IN_A_ROW:
                    raise


@contextmanager
def quiet(patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    """A dataset keeps the context in which it was made. Ray's log files still get warnings."""
    # Below that, it writes up to 600 MB a day.
    logging.getLogger("ray.data").setLevel(logging.WARNING)
    for handler in logging.getLogger("ray.data").handlers:
        if handler.name == "console":
            handler.setLevel(logging.CRITICAL)
    context = DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.raise_original_map_exception = True
    context.execution_no_progress_timeout_s = patience
    with DataContext.current(context):
        yield


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except (ray.exceptions.RayError, ray.data.exceptions.ExecutionTimeoutError) as error:
        cause = _root(error)
        if isinstance(cause, ScenetaleError):
            raise cause from None
        line = str(cause).strip().partition("\n")[0]
        raise ScenetaleError(
            f"the job stopped, and a rerun goes on from there: {type(cause).__name__}: {line}"
        ) from error


def _root(error: Any) -> BaseException:
    while isinstance(error, ray.exceptions.RayTaskError):
        error = error.cause
    return error
