"""Runs a generator in another process, so that native code which hangs or crashes costs one error.

Processes are kept for the next job: starting one takes longer than decoding a short clip.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from typing import Any

from scenetale_core.errors import ScenetaleError

STALL_SECONDS = 30.0
MOST_IDLE = 4


class _Process:
    def __init__(self) -> None:
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
            },
        )

    def send(self, job: object) -> None:
        assert self.child.stdin
        with suppress(BrokenPipeError):  # `receive` reports it
            pickle.dump(job, self.child.stdin)
            self.child.stdin.flush()

    def receive(self) -> tuple[str, Any]:
        assert self.child.stdout
        watchdog = threading.Timer(STALL_SECONDS, self.child.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            return pickle.load(self.child.stdout)
        except (EOFError, pickle.UnpicklingError):
            watchdog.join(0.1)
            if watchdog.finished.is_set():
                raise ScenetaleError(f"the decoder hung for {STALL_SECONDS:g} s") from None
            raise ScenetaleError(f"the decoder crashed (status {self.child.wait()})") from None
        finally:
            watchdog.cancel()

    def end(self) -> None:
        with suppress(BrokenPipeError), self.child:
            self.child.kill()


_idle: list[_Process] = []


def isolated[Item](
    job: Callable[..., Iterable[Item]], *arguments: object
) -> Generator[Item, None, None]:
    """The items of `job(*arguments)`, each of which must come within STALL_SECONDS."""
    process, kind = _take(), "item"
    try:
        process.send((job, arguments))
        while kind == "item":
            kind, value = process.receive()
            if kind == "item":
                yield value
        if kind == "error":
            raise ScenetaleError(value)
    finally:
        if kind == "item" or len(_idle) >= MOST_IDLE:
            process.end()
        else:
            _idle.append(process)


def _take() -> _Process:
    with suppress(IndexError):
        while (process := _idle.pop()).child.poll() is not None:
            process.end()
        return process
    return _Process()


@atexit.register
def _end_idle() -> None:
    while _idle:
        _idle.pop().end()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a library's stray print must not land among the answers

    def answer(kind: str, value: object = None) -> None:
        pickle.dump((kind, value), answers)
        answers.flush()

    with suppress(EOFError, BrokenPipeError):
        while True:
            job, arguments = pickle.load(sys.stdin.buffer)
            try:
                for item in job(*arguments):
                    answer("item", item)
            except ScenetaleError as error:
                answer("error", str(error))
            except Exception as error:
                answer("error", f"the decoder failed: {type(error).__name__}: {error}")
            else:
                answer("done")
    os._exit(0)


if __name__ == "__main__":
    _serve()
