"""The routes of `whytree teach`. A request names a picture by number, and a file by its kind."""

import json
import uuid
from functools import lru_cache
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Body, Depends, FastAPI, Header, Request, Response
from pydantic import AfterValidator, BaseModel, Field
from starlette.exceptions import HTTPException

from whytree.data.examples import tidy
from whytree.data.image_set import ImageSet
from whytree.data.images import Prepared, prepare
from whytree.errors import WhytreeError, quietly
from whytree.marks.cells import Answer
from whytree.marks.writing import Mark
from whytree.model.edits import struck
from whytree.tasks.steps.crops import galleries
from whytree.tasks.teach import Teaching
from whytree.tasks.teaching import corrections
from whytree.tasks.teaching.history import Action
from whytree.tasks.teaching.snapshot import Order, Snapshot
from whytree.views.report.contents import ReportContents
from whytree.views.report.data import views_data
from whytree.web import photos
from whytree.web.access import Access
from whytree.web.session import Session
from whytree.web.site import new_site
from whytree.web.uploads import Uploads

GRID = 10
_SIMILAR_PICTURES = 60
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
    place: photos.Place | None = None
    was: Answer | None = None
    """The answer that the page shows until then."""

    def mark(self, teaching: Teaching) -> Mark:
        mark = Mark(self.picture, self.concept, self.answer, checked=self.checked)
        if self.place is None:
            return mark
        size = _decoded(teaching, self.picture, 1).size
        return mark._replace(places=(photos.in_pixels(self.place, size),))


class ActionRequest(BaseModel):
    """It fills in the fields of one kind of action."""

    id: Name = Field(default_factory=lambda: uuid.uuid4().hex)
    followed: int | None = Field(None, ge=0)
    """How many of the history's rewordings the page knows of."""
    marks: list[MarkFields] = []
    hurry: bool = True
    """Whether to refit at once, as no more answers are about to come."""
    label: tuple[int, Name, bool] | None = None
    strike: Name | None = None
    reword: tuple[Name, Typed] | None = None
    rename: tuple[Name, Typed] | None = None
    question: list[Typed] | None = Field(None, min_length=2, max_length=20)
    withdraw: Name | None = None
    undo: Name | None = None

    def action(self, session: Session) -> Action:
        model, teaching = session.model, session.teaching
        named = [self.strike, self.reword and self.reword[0], *(self.question or ())]
        for concept in filter(None, [*named, *(one.concept for one in self.marks)]):
            session.check_words(concept, self.followed)
        if marks := self.marks:
            return session.marking([one.mark(teaching) for one in marks], [m.was for m in marks])
        if self.label:
            return session.labelling(*self.label)
        if self.strike:
            return corrections.striking(model, self.strike)
        if self.reword:
            return corrections.rewording(model, *self.reword, teaching.marks(model).concepts)
        if self.rename:
            return corrections.renaming(model, *self.rename)
        if self.question:
            return corrections.asking(model, self.question)
        if self.withdraw:
            return corrections.withdrawing(model, self.withdraw)
        return session.undoing(self.undo or "")


class GridRequest(BaseModel):
    check: bool = False
    concept: Name | None = None
    among: list[int] | None = None
    """With `concept`: the pictures to ask about, the most wanted first."""
    waiting: list[MarkFields] = []
    """The questions on the screen, which are not to be asked again."""
    skipped: list[Name] = []


class SightingsRequest(BaseModel):
    concept: Name
    pictures: list[int] | None = None
    """By default, `count` of those in which it is found."""
    count: int = Field(GRID, gt=0)
    order: Order = "clearest"


def teaching_app(session: Session, access: Access) -> FastAPI:
    app = new_site("teach", session.files.model.name, access)
    app.get("/api/state")(session.state)

    def is_ready(pictures: Annotated[str | None, Header(alias="X-Pictures")] = None) -> None:
        if not session.learner.is_ready:
            raise HTTPException(503, "The model is still being fitted.", {"Retry-After": "1"})
        if pictures not in (None, session.pictures_digest):
            raise HTTPException(409, "whytree was started again with other pictures. Reload.")

    for router in (_looking(session), _answering(session)):
        app.include_router(router, prefix="/api", dependencies=[Depends(is_ready)])
    return app


def _looking(session: Session) -> APIRouter:
    router, teaching, learner = APIRouter(), session.teaching, session.learner
    uploads = Uploads(_UPLOADS_WAITING)

    @lru_cache(_PICTURES_KEPT)
    def small(number: int, place: photos.Place | None = None) -> bytes:
        picture = _decoded(teaching, number, photos.LARGE_SIDE if place else photos.TILE_SIDE)
        return photos.jpeg(picture.image, photos.TILE_SIDE, place)

    @lru_cache(1)
    @quietly()
    def views_of(snapshot: Snapshot) -> str:
        model, images = snapshot.model, snapshot.images
        crops = galleries(model, images, cache=teaching.settings.encoder.cache)
        return json.dumps(views_data(model, ReportContents(images), crops))

    def with_similar(details: dict[str, Any], photo: ImageSet) -> dict[str, Any]:
        nearest = np.argsort(-teaching.training.images.vectors @ photo.vectors[0])
        return details | {"similar": nearest[:_SIMILAR_PICTURES].tolist()}

    @router.get("/setting")
    def setting() -> dict[str, Any]:
        return {
            "files": {kind: str(path) for kind, path in session.files._asdict().items()},
            "learns": teaching.learns_from_marks,
            "method": session.model.method,
            "training": teaching.first_test,
            "pictures": len(teaching.pictures),
            "skipped": teaching.skipped,
        }

    @router.get("/figures")
    def figures() -> dict[str, Any]:
        return learner.snapshot.figures | {"rounds": session.history.rounds(GRID)}

    @router.get("/views")
    def views() -> Response:
        return Response(views_of(learner.snapshot), media_type="application/json")

    @router.get("/pictures/{number}")
    def picture(number: int, places: photos.Places, large: bool = False) -> Response:
        side = photos.LARGE_SIDE
        content = photos.jpeg(_decoded(teaching, number, side).image, side) if large else None
        headers = {"Cache-Control": "private, max-age=3600"}
        return Response(
            content or small(number, *places[:1]), headers=headers, media_type="image/jpeg"
        )

    @router.get("/details/{number}")
    @quietly()
    def details(number: int, cover: photos.Places) -> dict[str, Any]:
        now = learner.snapshot
        photo = _picture(now.images, number)
        marks = teaching.answers(now.model, [Mark(number, name) for name in now.model.concepts])
        denied = {one.concept for one in marks if one.answer == "no"}
        return with_similar(*photos.explained(now.fitted, photo, cover, denied))

    @router.post("/photo")
    async def photo(request: Request, cover: photos.Places) -> dict[str, Any]:
        def work(files: ImageSet) -> dict[str, Any]:
            found = with_similar(*photos.explained(fitted := learner.snapshot.fitted, files, cover))
            return found | photos.upload_fields(fitted, files)

        return await uploads.answer(request, work)

    @router.get("/files/{kind}")
    def file(kind: Literal["model", "marks", "report"]) -> Response:
        path = getattr(session.files, kind)
        if not path.is_file() or (kind == "report" and learner.reported is None):
            raise HTTPException(404, f"There is no {kind} file yet.")
        # The report brings a policy of its own, under which its inline script runs.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
        media_type = "text/html" if kind == "report" else "application/octet-stream"
        return Response(path.read_bytes(), headers=headers, media_type=media_type)

    return router


def _answering(session: Session) -> APIRouter:
    router, teaching = APIRouter(), session.teaching

    def as_rows(marks: list[Mark]) -> list[dict[str, Any]]:
        """Their places go out as they came in, in shares of the picture."""
        sizes = (one.places and 2 * _decoded(teaching, one.picture, 1).size for one in marks)
        return [
            one._asdict() | {"places": np.divide(one.places, size).tolist()}
            for one, size in zip(marks, sizes, strict=True)
        ]

    @router.post("/grid")
    @quietly()
    def grid(asked: GridRequest) -> list[dict[str, Any]]:
        model, waiting = session.model, [one.mark(teaching) for one in asked.waiting]
        if asked.check:
            return as_rows(teaching.checks(model, GRID))
        if asked.concept and asked.among:
            known = teaching.answers(model, [Mark(row, asked.concept) for row in asked.among])
            return as_rows([one for one in known if not one.answer][:GRID])
        closed = () if asked.concept else (*asked.skipped, *struck(model.card.edits))
        return as_rows(
            teaching.questions(model, GRID, asked.concept, waiting=waiting, passed_over=closed)
        )

    @router.post("/answers")
    def answers(marks: Annotated[list[MarkFields], Body(embed=True)]) -> list[dict[str, Any]]:
        return as_rows(teaching.answers(session.model, [one.mark(teaching) for one in marks]))

    @router.post("/sightings")
    def sightings(asked: SightingsRequest) -> list[dict[str, Any]]:
        now, concept = session.learner.snapshot, asked.concept
        rows = asked.pictures or now.found(concept, asked.count, asked.order)
        marks = as_rows(teaching.answers(now.model, [Mark(row, concept) for row in rows]))
        return [one | now.sighting(concept, one["picture"]) for one in marks]

    @router.post("/action")
    def act(asked: ActionRequest) -> dict[str, Any]:
        return session.act(asked.id, lambda: asked.action(session), hurry=asked.hurry)

    @router.post("/report")
    def report(audit: Annotated[bool, Body(embed=True)] = False) -> None:
        session.learner.ask_for_report(audit=audit)

    return router


def _picture(images: ImageSet, number: int) -> ImageSet:
    if not 0 <= number < len(images):
        raise HTTPException(404, f"There is no picture {number}.")
    return images.take(slice(number, number + 1))


def _decoded(teaching: Teaching, number: int, at_least: int) -> Prepared:
    source = _picture(teaching.pictures, number).examples()[0].source
    return prepare(source, teaching.training.encoder.preparation, at_least)
