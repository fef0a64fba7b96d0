"""The one way in which Ray is started or joined.

Left to itself, a new Ray head listens on every interface and asks three clouds' metadata addresses
where it runs. It skips the question only if `~/ray_bootstrap_config.yaml` exists, so an embedded
Ray's processes get a private home that holds one.
"""

import logging
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from scenetale_core.cache import cache_folder
from scenetale_core.errors import ScenetaleError

# Ray would take a third of the memory, and fill it with pixels that wait for the encoder.
OBJECT_STORE_BYTES_PER_CPU = 128 << 20

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled:",
    # Else `uv run` uploads the working folder and rebuilds the environment.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Else an idle Ray writes 200 MB of statistics a day, and keeps 3 GB of each log.
_SMALL_LOGS = {
    "RAY_event_stats_print_interval_ms": str(24 * 3600 * 1000),  # -1 makes it print unceasingly
    "RAY_ROTATION_MAX_BYTES": str(1 << 20),
    "RAY_ROTATION_BACKUP_COUNT": "1",
}
# Ray remembers the first token that a process uses, so every cluster it starts gets the same one.
_TOKEN = secrets.token_hex(32)
# Where stores' clients keep their settings and sign-ins, and `pip install --user` its packages.
_SHARED_WITH_WORKERS = (".aws", ".azure", ".config", ".local", ".ssh")


@contextmanager
def running_ray(address: str | None = None, **options: Any) -> Iterator[None]:
    """Joins the cluster at `address` or RAY_ADDRESS, or else starts one on loopback.

    A process that is already connected stays as it is. `options` go to an embedded `ray.init`.
    """
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    address = address or os.environ.get("RAY_ADDRESS") or "local"
    with ExitStack() as stack:
        if address == "local":
            guard = stack.enter_context(guarded_environment())
            store = OBJECT_STORE_BYTES_PER_CPU * min(max(os.cpu_count() or 0, 2), 16)
            options = {"object_store_memory": store, "include_dashboard": False, **options}
        else:
            on_loopback = address.rpartition(":")[0] in ("127.0.0.1", "localhost")
            guard, options = _QUIET | (_LOOPBACK if on_loopback else {}), {}
        with applied(guard):
            import ray

            stack.callback(ray.shutdown)
            try:
                started = ray.init(address=address, **{"logging_level": logging.ERROR, **options})
            except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise ScenetaleError(f"cannot use Ray at {address}: {cause}") from error
        # Ray Data gathers statistics in the driver, from whatever answers at localhost:9090.
        with applied(_QUIET):
            yield
    # After a failure, its logs stay.
    if address == "local":
        shutil.rmtree(started.address_info["session_dir"], ignore_errors=True)


@contextmanager
def guarded_environment() -> Iterator[dict[str, str]]:
    """The variables under which a Ray head stays on this machine, while its private home lasts."""
    home = Path.home()
    caches = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    real = {
        "XDG_CACHE_HOME": caches,
        "HF_HOME": caches / "huggingface",
        "SCENETALE_CACHE": cache_folder(),
        "AWS_CONFIG_FILE": home / ".aws" / "config",
        "AWS_SHARED_CREDENTIALS_FILE": home / ".aws" / "credentials",
    }
    with tempfile.TemporaryDirectory(prefix="scenetale-ray-") as private:
        Path(private, "ray_bootstrap_config.yaml").write_text("{}")
        for name in _SHARED_WITH_WORKERS:
            if (home / name).is_dir():
                Path(private, name).symlink_to(home / name)
        yield {
            **{name: os.path.expanduser(os.environ.get(name) or real[name]) for name in real},  # noqa: PTH111
            **_QUIET,
            **_LOOPBACK,
            **{name: os.environ.get(name) or value for name, value in _SMALL_LOGS.items()},
            "HOME": private,
            "USERPROFILE": private,
            "RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE") or "token",
            "RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _TOKEN,
        }


@contextmanager
def applied(guard: Mapping[str, str]) -> Iterator[None]:
    """Sets the variables for the processes started meanwhile. The caller gets its own back."""
    before = {name: os.environ.get(name) for name in guard}
    os.environ.update(guard)
    try:
        # Ray reads these two as it is imported, which the caller may have done already.
        from ray._private import ray_constants

        ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
        if _LOOPBACK.items() <= guard.items():
            ray_constants.ENABLE_RAY_CLUSTER = False
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
