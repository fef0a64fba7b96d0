"""Runs the application on this machine, until it is told to stop."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from scenetale_core.cluster import running_ray
from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_core.second_opinion import SecondOpinion
from scenetale_core.table import Table
from scenetale_models.hardware import choose_device
from scenetale_models.manifest import read_manifest
from scenetale_services.serving.access import is_loopback, read_token
from scenetale_services.serving.options import TOKEN_VARIABLE, Listening, Serving

DRAIN_SECONDS = 25


def run_server(
    listening: Listening,
    serving: Serving,
    settings: ModelSettings,
    opinion: SecondOpinion,
    on_ready: Callable[[str], None],
) -> None:
    """Calls `on_ready` with the URL. On SIGINT or SIGTERM it answers what it has accepted."""
    read_manifest(settings)
    if serving.library:
        serving = serving.model_copy(update={"library": Table(serving.library).uri})
    _check_address(listening)
    settings = settings.model_copy(update={"device": choose_device(settings)})
    os.environ.setdefault("PYTHONWARNINGS", "ignore::DeprecationWarning")  # Serve's, about itself
    with running_ray("local"):
        from ray import serve
        from ray.exceptions import RayError

        from scenetale_services.serving.application import QUIET, build

        logging.getLogger("ray.serve").disabled = True  # its progress notes, in this process only
        serve.start(http_options=listening.model_dump(), logging_config=QUIET)
        try:
            ingress = serve.run(build(serving, settings, opinion), name="scenetale")
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2].rpartition("ScenetaleError: ")[2]
            raise ScenetaleError(f"the server did not start: {cause}") from error
        host = f"[{listening.host}]" if ":" in listening.host else listening.host
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            on_ready(f"http://{host}:{listening.port}")
            threading.Event().wait()
        with suppress(KeyboardInterrupt, TimeoutError, RayError):
            ingress.drain.remote().result(timeout_s=DRAIN_SECONDS)


def _check_address(listening: Listening) -> None:
    """Before Ray starts, which takes a while and reports a taken port obscurely."""
    host, port = listening.host, listening.port
    if not is_loopback(host) and not read_token():
        raise ScenetaleError(f"host: {host} is not loopback, so set a token in {TOKEN_VARIABLE}")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise ScenetaleError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
