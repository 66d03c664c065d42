"""The routes of `whytree teach`. A request names a picture by number, and a file by its kind."""

import json
import uuid
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Body, Depends, FastAPI, Header, Request, Response
from pydantic import AfterValidator, BaseModel, Field
from starlette.exceptions import HTTPException

from whytree.data.image_set import ImageSet
from whytree.data.images import Prepared, prepare
from whytree.errors import WhytreeError, quietly
from whytree.marks.cells import Answer
from whytree.marks.writing import Mark
from whytree.names import tidy
from whytree.tasks.photo import in_pixels, photo_details
from whytree.tasks.steps.crops import galleries
from whytree.tasks.teach import Session
from whytree.tasks.teaching import actions, questions, signs
from whytree.tasks.teaching.history import Action, History
from whytree.tasks.teaching.snapshot import Snapshot
from whytree.views.pictures import close_up, jpeg
from whytree.views.report.answers import answers_for, figures
from whytree.views.report.examples import images_data
from whytree.views.report.model_data import model_data
from whytree.web.access import Access
from whytree.web.site import Place, Places, new_site
from whytree.web.uploads import Uploads

_TILE_SIDE, _LARGE_SIDE = 480, 2400
_LONGEST_PHRASE = 120
_UPLOADS_WAITING = 4
_PICTURES_KEPT = 512


def _typed(text: str) -> str:
    if not 0 < len(tidy(text)) <= _LONGEST_PHRASE:
        raise WhytreeError(f"Type a few words, of at most {_LONGEST_PHRASE} characters")
    return tidy(text)


Typed = Annotated[str, AfterValidator(_typed)]
Name = Annotated[str, Field(min_length=1)]


class MarkFields(BaseModel):
    picture: int
    concept: Name
    answer: Answer = ""
    checked: bool = False
    place: Place | None = None
    was: Answer | None = None
    """The answer that the page shows until then."""

    def mark(self, now: Snapshot) -> Mark:
        places = (in_pixels(self.place, _decoded(now, self.picture).size),) if self.place else ()
        return Mark(self.picture, self.concept, self.answer, checked=self.checked, places=places)


class ActionRequest(BaseModel):
    """It fills in the fields of one kind of action."""

    id: Name = Field(default_factory=lambda: uuid.uuid4().hex)
    followed: int | None = Field(None, ge=0)
    """How many of the history's rewordings the page knows of."""
    hurry: bool = True
    marks: list[MarkFields] = []
    label: tuple[int, Name, bool] | None = None
    strike: Name | None = None
    reword: tuple[Name, Typed] | None = None
    rename: tuple[Name, Typed] | None = None
    question: list[Typed] | None = Field(None, min_length=2, max_length=20)
    withdraw: Name | None = None
    undo: Name | None = None

    def action(self, history: History, now: Snapshot) -> Action:
        unseen = [] if self.followed is None else history.rewordings[self.followed :]
        named = [self.strike, self.reword and self.reword[0], *(self.question or ())]
        for concept in filter(None, [*named, *(one.concept for one in self.marks)]):
            actions.check_concept(now.model, concept, unseen)
        if marks := self.marks:
            return actions.mark(now, [one.mark(now) for one in marks], [one.was for one in marks])
        if self.label:
            return actions.label(now, *self.label)
        if self.strike:
            return actions.strike(now.model, self.strike)
        if self.reword:
            return actions.reword(now, *self.reword)
        if self.rename:
            return actions.rename(now.model, *self.rename)
        if self.question:
            return actions.add_question(now.model, self.question)
        if self.withdraw:
            return actions.withdraw(now.model, self.withdraw)
        return actions.undo(history, self.undo)


class GridRequest(BaseModel):
    check: bool = False
    concept: Name | None = None
    among: list[int] | None = None
    """With `concept`: the pictures to ask about, the most wanted first."""
    waiting: list[MarkFields] = []
    """The questions on the screen, which are not to be asked again."""
    skipped: list[Name] = []


class DetectionsRequest(BaseModel):
    concept: Name
    pictures: list[int] | None = None
    """By default, `count` of those in which it is found."""
    count: int = Field(questions.GRID, gt=0)
    order: signs.Order = "clearest"


def teaching_app(session: Session, access: Access) -> FastAPI:
    app = new_site("teach", session.files.model.name, access)
    app.get("/api/state")(session.state)

    def is_ready(pictures: Annotated[str | None, Header(alias="X-Pictures")] = None) -> None:
        if not session.is_ready:
            raise HTTPException(503, "The model is still being fitted.", {"Retry-After": "1"})
        if pictures not in (None, session.snapshot.refitter.pictures_digest):
            raise HTTPException(409, "whytree was started again with other pictures. Reload.")

    for routes in (_model_routes, _picture_routes, _answer_routes):
        app.include_router(routes(session), prefix="/api", dependencies=[Depends(is_ready)])
    return app


def _model_routes(session: Session) -> APIRouter:
    router = APIRouter()

    @router.get("/setting")
    def setting() -> dict[str, Any]:
        refitter = session.snapshot.refitter
        return {
            "files": {kind: str(path) for kind, path in session.files._asdict().items()},
            "learns": refitter.learns_from_marks,
            "method": session.snapshot.model.method,
            "training": refitter.first_test,
            "pictures": len(refitter.pictures),
            "skipped": refitter.skipped,
        }

    @router.get("/figures")
    def current_figures() -> dict[str, Any]:
        now, rounds = session.snapshot, session.history.rounds(questions.GRID)
        return now.figures() | {"signs": signs.all_signs(now), "rounds": rounds}

    @lru_cache(1)
    @quietly()
    def views_of(now: Snapshot) -> str:
        model, answers = now.model, answers_for(now.model, now.images)
        crops = galleries(model, now.images, cache=now.fitted.settings.encoder.cache)
        data = {"model": model_data(model, crops), "figures": figures(model, answers)}
        return json.dumps(data | images_data(model, answers, now.images.features))

    @router.get("/views")
    def views() -> Response:
        return Response(views_of(session.snapshot), media_type="application/json")

    @router.post("/report")
    def report(audit: Annotated[bool, Body(embed=True)] = False) -> None:
        session.ask_for_report(audit=audit)

    @router.get("/files/{kind}")
    def file(kind: Literal["model", "marks", "report"]) -> Response:
        path = getattr(session.files, kind)
        if not path.is_file() or (kind == "report" and session.reported is None):
            raise HTTPException(404, f"There is no {kind} file yet.")
        # The report brings a policy of its own, under which its inline script runs.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
        media_type = "text/html" if kind == "report" else "application/octet-stream"
        return Response(path.read_bytes(), headers=headers, media_type=media_type)

    return router


def _picture_routes(session: Session) -> APIRouter:
    router, uploads = APIRouter(), Uploads(_UPLOADS_WAITING)

    @lru_cache(_PICTURES_KEPT)
    def tile(number: int, place: Place | None = None) -> bytes:
        image = _decoded(session.snapshot, number, _LARGE_SIDE if place else _TILE_SIDE).image
        return jpeg(close_up(image, in_pixels(place, image.size)) if place else image, _TILE_SIDE)

    @router.get("/pictures/{number}")
    def picture(number: int, places: Places, large: bool = False) -> Response:
        if large:
            content = jpeg(_decoded(session.snapshot, number, _LARGE_SIDE).image, _LARGE_SIDE)
        else:
            content = tile(number, *places[:1])
        headers = {"Cache-Control": "private, max-age=3600"}
        return Response(content, headers=headers, media_type="image/jpeg")

    @router.get("/details/{number}")
    @quietly()
    def details(number: int, cover: Places) -> dict[str, Any]:
        now = session.snapshot
        marks = now.answered([Mark(number, concept) for concept in now.model.concepts])
        denied = {one.concept for one in marks if one.answer == "no"}
        found, vector = photo_details(now.fitted, _picture(now, number), cover, denied)
        return found | {"similar": now.most_like(vector)}

    @router.post("/photo")
    async def photo(request: Request, cover: Places) -> dict[str, Any]:
        now = session.snapshot
        work = partial(photo_details, now.fitted, cover=cover, with_picture=True)
        found, vector = await uploads.answer(request, work)
        return found | {"similar": now.most_like(vector)}

    return router


def _answer_routes(session: Session) -> APIRouter:
    router = APIRouter()

    @router.post("/grid")
    @quietly()
    def grid(asked: GridRequest) -> list[dict[str, Any]]:
        now = session.snapshot
        if asked.check:
            return _as_rows(now, questions.checking_grid(now))
        if asked.concept and asked.among:
            return _as_rows(now, questions.grid_among(now, asked.concept, asked.among))
        waiting = [one.mark(now) for one in asked.waiting]
        return _as_rows(now, questions.teaching_grid(now, asked.concept, waiting, asked.skipped))

    @router.post("/answers")
    def answers(marks: Annotated[list[MarkFields], Body(embed=True)]) -> list[dict[str, Any]]:
        now = session.snapshot
        return _as_rows(now, now.answered([one.mark(now) for one in marks]))

    @router.post("/detections")
    def detections(asked: DetectionsRequest) -> list[dict[str, Any]]:
        now, concept = session.snapshot, asked.concept
        rows = asked.pictures or signs.pictures_with(now, concept, asked.count, asked.order)
        marks = _as_rows(now, now.answered([Mark(row, concept) for row in rows]))
        return [one | signs.detection(now, concept, one["picture"]) for one in marks]

    @router.post("/action")
    def act(asked: ActionRequest) -> dict[str, Any]:
        action = session.act(asked.id, partial(asked.action, session.history), hurry=asked.hurry)
        row_of = session.snapshot.marks_file.row_of
        cells = [(row_of.get(cell.key), cell.concept) for cell in action.cells]
        return {"words": action.words, "cells": cells, "state": session.state()}

    return router


def _as_rows(now: Snapshot, marks: Sequence[Mark]) -> list[dict[str, Any]]:
    """Their places go out as they came in, in shares of the picture."""
    sizes = (one.places and 2 * _decoded(now, one.picture).size for one in marks)
    return [
        one._asdict() | {"places": np.divide(one.places, size).tolist()}
        for one, size in zip(marks, sizes, strict=True)
    ]


def _picture(now: Snapshot, number: int) -> ImageSet:
    if not 0 <= number < len(now.images):
        raise HTTPException(404, f"There is no picture {number}.")
    return now.images.take(slice(number, number + 1))


def _decoded(now: Snapshot, number: int, at_least: int = 1) -> Prepared:
    (source,) = _picture(now, number).sources or ()
    return prepare(source, now.model.encoder.preparation, at_least)
