"""Every request passes here first: access, then admission; its answer is labelled and counted."""

import time

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scenetale_services.serving.access import check_access
from scenetale_services.serving.admission import Admission
from scenetale_services.serving.metrics import REQUESTS, SECONDS

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "media-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def refusal(error: HTTPException) -> JSONResponse:
    cause = str(error.detail).encode(errors="replace").decode()  # JSON can hold half a character
    return JSONResponse({"error": cause}, error.status_code, error.headers)


class Gate:
    def __init__(self, app: ASGIApp, admission: Admission, token: str | None) -> None:
        self.app, self.admission, self.token = app, admission, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request, started = Request(scope, receive), time.monotonic()
        path = scope["path"].removeprefix(scope.get("root_path", ""))

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if path == "/docs":  # Swagger UI starts from an inline script
                    del headers["Content-Security-Policy"]
                route = getattr(scope.get("route"), "path", "none")
                REQUESTS.labels(route, message["status"]).inc()
                if message["status"] < 400:
                    SECONDS.labels(route).observe(time.monotonic() - started)
            await send(message)

        try:
            if path != "/healthz":
                check_access(request, self.token)
            if request.method in ("GET", "HEAD"):
                return await self.app(scope, receive, answer)
            with self.admission.admit(request) as limited:
                await self.app(scope, limited, answer)
        except HTTPException as error:
            await refusal(error)(scope, receive, answer)
        except Exception:
            REQUESTS.labels(getattr(scope.get("route"), "path", "none"), 500).inc()
            raise
