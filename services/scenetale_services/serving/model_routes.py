"""The routes that run the models."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response, UploadFile

from scenetale_core.options import Telling
from scenetale_core.records import Record, Story
from scenetale_core.stories.outlines import Order, outline_files
from scenetale_models.manifest import Manifest
from scenetale_services.serving.messages import (
    CaptionForm,
    Retelling,
    Seen,
    StoryForm,
    StoryRetelling,
)
from scenetale_services.serving.pictures import JPEG, paint
from scenetale_services.serving.remote import Remote

Multipart = Form(media_type="multipart/form-data")
STORY_FILES_AT_ONCE = 8


def model_routes(
    manifest: Manifest, encoder: Remote, decoder: Remote, reviewer: Remote | None = None
) -> APIRouter:
    routes = APIRouter(prefix="/v1", tags=["Models"])

    def telling_of(request: Request, body: Telling) -> Telling:
        """Options may also come in the query string, where `curl` users tend to put them."""
        given = body.model_dump(include=set(Telling.model_fields), exclude_defaults=True)
        telling = Telling(**{**request.query_params, **given})
        manifest.check(telling)
        return telling

    async def perceive(file: UploadFile) -> Record:
        await file.seek(0)
        return await encoder.record(
            "perceive", file.filename or "", await file.read(), suspect=True
        )

    async def narrate(records: list[Record], order: Order, telling: Telling) -> Story:
        story = await decoder.call("narrate", outline_files(records, order), telling)
        if isinstance(story, str):
            raise HTTPException(422, story)
        return story

    @routes.post("/captions")
    async def caption(request: Request, form: Annotated[CaptionForm, Multipart]) -> Record:
        """A photo's or a video's caption and scene graph, as `scenetale caption --json` prints."""
        await _only_one_file(request)
        telling = telling_of(request, form)
        record = await decoder.record("tell", await perceive(form.file), telling)
        if reviewer and not record.segments:
            await form.file.seek(0)
            record = await reviewer.record("review", record, await form.file.read(), telling)
        return record

    @routes.post("/stories")
    async def story(request: Request, form: Annotated[StoryForm, Multipart]) -> Story:
        """A title, and a sentence for each file."""
        telling, turn = telling_of(request, form), asyncio.Semaphore(STORY_FILES_AT_ONCE)

        async def in_turn(file: UploadFile) -> Record:
            async with turn:
                return await perceive(file)

        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(in_turn(file)) for file in form.file]
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return await narrate([task.result() for task in tasks], form.order, telling)

    @routes.post("/scenes")
    async def scene(request: Request, file: UploadFile) -> Seen:
        """Encodes only. The answer can be stored, and sent to /v1/retell as it is."""
        await _only_one_file(request)
        return Seen.model_validate(await perceive(file), from_attributes=True)

    @routes.post("/retell")
    async def retell(request: Request, body: Retelling) -> Record:
        """Captions from a scene, without the pixels."""
        return await decoder.record("tell", body.to_record(), telling_of(request, body))

    @routes.post("/retell/story")
    async def retell_story(request: Request, body: StoryRetelling) -> Story:
        """A story from scenes, in the order given."""
        records = [seen.to_record() for seen in body.files]
        return await narrate(records, "given", telling_of(request, body))

    @routes.post("/previews", response_class=Response, responses={200: {"content": {JPEG: {}}}})
    def preview(file: UploadFile) -> Response:
        """An upright JPEG of a file that browsers cannot show, such as HEIC or RAW."""
        return Response(paint(file.file, large=True), media_type=JPEG)

    return routes


async def _only_one_file(request: Request) -> None:
    if len((await request.form()).getlist("file")) > 1:
        raise HTTPException(422, "file: send one a request, or several to /v1/stories")
