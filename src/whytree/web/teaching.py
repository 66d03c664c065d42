"""The routes of `whytree teach`. A request names a picture by number, and a file by its kind."""

import uuid
from functools import lru_cache
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, FastAPI, Header, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, Field
from starlette.exceptions import HTTPException

from whytree.data.examples import tidy
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, quietly
from whytree.marks.cells import Answer
from whytree.marks.writing import Mark
from whytree.model.edits import struck
from whytree.tasks import corrections
from whytree.tasks.history import Action
from whytree.web import photos
from whytree.web.access import Access
from whytree.web.session import Session
from whytree.web.site import new_site
from whytree.web.snapshot import Snapshot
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
    was: Answer | None = None
    """The answer that the page shows until then."""

    @property
    def mark(self) -> Mark:
        return Mark(self.picture, self.concept, self.answer)


class ActionRequest(BaseModel):
    """It fills in the fields of one kind of action."""

    id: Name = Field(default_factory=lambda: uuid.uuid4().hex)
    followed: int | None = Field(None, ge=0)
    """How many of the history's rewordings the page knows of."""
    marks: list[MarkFields] = []
    hurry: bool = True
    """Whether to refit at once, as no more answers are about to come."""
    strike: Name | None = None
    reword: tuple[Name, Typed] | None = None
    rename: tuple[Name, Typed] | None = None
    question: list[Typed] | None = Field(None, min_length=2, max_length=20)
    withdraw: Name | None = None
    undo: Name | None = None

    def action(self, session: Session) -> Action:
        model = session.model
        named = [self.strike, self.reword and self.reword[0], *(self.question or ())]
        for concept in filter(None, [*named, *(one.concept for one in self.marks)]):
            session.check_words(concept, self.followed)
        if self.marks:
            return session.marking([m.mark for m in self.marks], [m.was for m in self.marks])
        if self.strike:
            return corrections.striking(model, self.strike)
        if self.reword:
            return corrections.rewording(
                model, *self.reword, session.teaching.marks(model).concepts
            )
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


def teaching_app(session: Session, access: Access) -> FastAPI:
    app = new_site("teach", session.files.model.name, access)

    @app.get("/api/state")
    def state() -> Response:
        return JSONResponse(session.state())

    def is_ready(pictures: Annotated[str | None, Header(alias="X-Pictures")] = None) -> None:
        if session.learner.snapshot is None:
            raise HTTPException(503, "The model is still being fitted.", {"Retry-After": "1"})
        if pictures not in (None, session.pictures_digest):
            raise HTTPException(409, "whytree was started again with other pictures. Reload.")

    for router in (_looking(session), _answering(session)):
        app.include_router(router, prefix="/api", dependencies=[Depends(is_ready)])
    return app


def _looking(session: Session) -> APIRouter:
    router, teaching, uploads = APIRouter(), session.teaching, Uploads(_UPLOADS_WAITING)

    def snapshot() -> Snapshot:
        current = session.learner.snapshot
        assert current is not None
        return current

    def picture_at(number: int) -> ImageSet:
        if not 0 <= number < len(teaching.pictures):
            raise HTTPException(404, f"There is no picture {number}.")
        return teaching.pictures.take(slice(number, number + 1))

    def jpeg(number: int, side: int) -> bytes:
        source = picture_at(number).examples()[0].source
        return photos.jpeg(source, side, teaching.training.encoder.preparation)

    @lru_cache(_PICTURES_KEPT)
    def tile(number: int) -> bytes:
        return jpeg(number, photos.TILE_SIDE)

    def details_of(photo: ImageSet) -> dict[str, Any]:
        details, vector = photos.explained(snapshot().fitted, photo)
        return details | {"similar": teaching.most_like(vector, _SIMILAR_PICTURES)}

    @router.get("/setting")
    def setting() -> Response:
        skipped = [name for split in teaching.splits for name in split.skipped]
        return JSONResponse(
            {
                "files": {kind: str(path) for kind, path in session.files._asdict().items()},
                "learns": teaching.learns_from_marks,
                "method": session.model.method,
                "firstShown": len(teaching.pictures) - len(teaching.shown),
                "skipped": skipped,
            }
        )

    @router.get("/figures")
    def figures() -> Response:
        return JSONResponse(snapshot().figures)

    @router.get("/views")
    def views() -> Response:
        with quietly():
            return Response(snapshot().views, media_type="application/json")

    @router.get("/pictures/{number}")
    def picture(number: int, large: bool = False) -> Response:
        content = jpeg(number, photos.LARGE_SIDE) if large else tile(number)
        headers = {"Cache-Control": "private, max-age=3600"}
        return Response(content, headers=headers, media_type="image/jpeg")

    @router.get("/details/{number}")
    def details(number: int) -> Response:
        with quietly():
            found, concepts = details_of(picture_at(number)), snapshot().fitted.model.concepts
            marks = teaching.answers(session.model, [Mark(number, c) for c in concepts])
        return JSONResponse(found | {"denied": [m.concept for m in marks if m.answer == "no"]})

    @router.post("/photo")
    async def photo(request: Request) -> Response:
        def work(files: ImageSet) -> dict[str, Any]:
            return details_of(files) | photos.upload_fields(snapshot().fitted, files)

        return JSONResponse(await uploads.answer(request, work))

    @router.get("/files/{kind}")
    def file(kind: Literal["model", "marks", "report"]) -> Response:
        path = getattr(session.files, kind)
        if not path.is_file() or (kind == "report" and session.learner.reported is None):
            raise HTTPException(404, f"There is no {kind} file yet.")
        # The report brings a policy of its own, under which its inline script runs.
        headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
        media_type = "text/html" if kind == "report" else "application/octet-stream"
        return Response(path.read_bytes(), headers=headers, media_type=media_type)

    return router


def _answering(session: Session) -> APIRouter:
    router, teaching = APIRouter(), session.teaching

    def as_reply(marks: list[Mark]) -> Response:
        return JSONResponse([one._asdict() for one in marks])

    @router.post("/grid")
    def grid(asked: GridRequest) -> Response:
        model, waiting = session.model, [one.mark for one in asked.waiting]
        with quietly():
            if asked.check:
                return as_reply(teaching.checks(model, GRID, waiting=waiting))
            if asked.concept and asked.among:
                known = teaching.answers(model, [Mark(row, asked.concept) for row in asked.among])
                return as_reply([one for one in known if not one.answer][:GRID])
            closed = () if asked.concept else (*asked.skipped, *struck(model.card.edits))
            return as_reply(
                teaching.questions(model, GRID, asked.concept, waiting=waiting, passed_over=closed)
            )

    @router.post("/answers")
    def answers(marks: Annotated[list[MarkFields], Body(embed=True)]) -> Response:
        with quietly():
            return as_reply(teaching.answers(session.model, [one.mark for one in marks]))

    @router.post("/action")
    def act(asked: ActionRequest) -> Response:
        return JSONResponse(session.act(asked.id, lambda: asked.action(session), hurry=asked.hurry))

    @router.post("/report")
    def report(audit: Annotated[bool, Body(embed=True)] = False) -> None:
        session.learner.ask_for_report(audit=audit)

    return router
