"""Puts the routes, the page and the gate together, and gives every refusal one shape."""

import asyncio
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from ray import serve
from starlette.exceptions import HTTPException

from scenetale_core.errors import ScenetaleError
from scenetale_core.options import ModelSettings
from scenetale_models.manifest import read_manifest
from scenetale_services.serving.admission import Admission
from scenetale_services.serving.gallery import Gallery, NotFound
from scenetale_services.serving.gallery_routes import gallery_routes
from scenetale_services.serving.gate import Gate, refusal
from scenetale_services.serving.messages import Problem, Service
from scenetale_services.serving.metrics import REGISTRY, REPLICAS
from scenetale_services.serving.model_routes import model_routes
from scenetale_services.serving.options import Serving
from scenetale_services.serving.remote import Remote

PAGE = Path(__file__).parent / "page"


def build_api(
    serving: Serving,
    settings: ModelSettings,
    models: dict[str, Remote],
    admission: Admission,
    token: str | None,
) -> FastAPI:
    manifest = read_manifest(settings)
    api = FastAPIOffline(
        title="scenetale",
        version=version("scenetale"),
        description="Captions, scene graphs and stories. If the server has a token, send it as "
        "`Authorization: Bearer TOKEN`. After a 429, wait for `Retry-After` seconds.",
        redoc_url=None,
        responses={"4XX": {"model": Problem, "description": "Refused"}},
        exception_handlers={
            HTTPException: lambda _, error: refusal(error),
            NotFound: lambda _, error: refusal(HTTPException(404, str(error))),
            ScenetaleError: lambda _, error: refusal(HTTPException(422, str(error))),
            RequestValidationError: _invalid,
        },
        swagger_ui_parameters={"validatorUrl": None},
    )
    api.add_middleware(Gate, admission=admission, token=token)
    api.include_router(model_routes(manifest, **models))
    if serving.library:
        api.include_router(gallery_routes(Gallery(serving.library, settings)))
    api.mount("/page", StaticFiles(directory=PAGE))

    @api.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")

    @api.get("/v1/service", tags=["Server"])
    async def service() -> Service:
        """The models' versions, their styles, and the server's limits."""
        return Service(
            **dict(manifest), library=bool(serving.library), max_upload_mb=serving.max_upload_mb
        )

    @api.get("/healthz", tags=["Server"], responses={503: {"model": Problem}})
    async def health() -> dict[str, str]:
        """Succeeds only while every model answers. It needs no token."""
        await asyncio.gather(*(model.check_health() for model in models.values()))
        return {"status": "ok"}

    @api.get("/metrics", tags=["Server"], response_class=Response)
    def metrics() -> Response:
        """Prometheus metrics."""
        status = serve.status().applications[serve.get_replica_context().app_name]
        for name in models:
            REPLICAS.labels(name).set(status.deployments[name].replica_states.get("RUNNING", 0))
        return Response(generate_latest(REGISTRY), media_type=CONTENT_TYPE_LATEST)

    return api


def _invalid(_: Request, error: RequestValidationError) -> Response:
    first = error.errors()[0]
    place = "body" if first["type"] == "json_invalid" else ".".join(map(str, first["loc"]))
    return refusal(HTTPException(422, f"{place.removeprefix('body.')}: {first['msg']}"))
