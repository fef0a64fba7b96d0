import logging
import re
import sys


def printable(text: str) -> str:
    """With control characters spelled out: a file's name must not drive the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def notify(message: str) -> None:
    print("scenetale:", printable(message), file=sys.stderr)


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notify(record.getMessage())
