import sys

import typer

from scenetale.cli.flags import with_options
from scenetale_core.options import ModelSettings
from scenetale_core.second_opinion import SecondOpinion
from scenetale_services.serving.options import Listening, Serving


@with_options
def serve(
    listening: Listening, serving: Serving, settings: ModelSettings, opinion: SecondOpinion
) -> None:
    """Serve the web page and the HTTP API and, with --library, a gallery."""
    from scenetale_services.serving.server import run_server

    def announce(url: str) -> None:
        print(f"Serving at {url} (API: {url}/docs). Ctrl-C stops it.", file=sys.stderr)

    print("Starting Ray and loading the models...", file=sys.stderr)
    run_server(listening, serving, settings, opinion, announce)


def register(app: typer.Typer) -> None:
    app.command()(serve)
