"""The routes of `whytree teach`. A request names a picture by number, and a file by its kind."""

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
Answers = Annotated[list[Typed], Body(embed=True, min_length=2, max_length=20)]


class MarkFields(BaseModel):
    picture: int
    concept: Name
    answer: Answer = ""
    by_model: bool = False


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

    for router in (_looking(session), _answering(session), _correcting(session)):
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
            return details_of(files) | photos.upload_fields(files)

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

    def as_marks(fields: list[MarkFields]) -> list[Mark]:
        return [Mark(**one.model_dump()) for one in fields]

    def as_reply(marks: list[Mark]) -> Response:
        return JSONResponse([one._asdict() for one in marks])

    @router.post("/grid")
    def grid(asked: GridRequest) -> Response:
        model, waiting = session.model, as_marks(asked.waiting)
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
            return as_reply(teaching.answers(session.model, as_marks(marks)))

    @router.post("/marks")
    def mark(marks: list[MarkFields], hurry: Annotated[bool, Body()] = False) -> Response:
        with quietly():
            return as_reply(session.mark(as_marks(marks), hurry=hurry))

    return router


def _correcting(session: Session) -> APIRouter:
    """An edit's reply is its record, which `/withdraw` takes to undo it."""
    router = APIRouter()

    @router.post("/strike")
    def strike(concept: Annotated[Name, Body(embed=True)]) -> Response:
        return JSONResponse(session.strike(concept).to_dict())

    @router.post("/reword")
    def reword(concept: Annotated[Name, Body()], words: Annotated[Typed, Body()]) -> Response:
        with quietly():
            return JSONResponse(session.reword(concept, words).to_dict())

    @router.post("/rename")
    def rename(group: Annotated[Name, Body()], words: Annotated[Typed, Body()]) -> Response:
        return JSONResponse(session.rename(group, words).to_dict())

    @router.post("/withdraw")
    def withdraw(record: Annotated[dict[str, Any], Body(embed=True)]) -> None:
        session.withdraw(record)

    @router.post("/question")
    def question(answers: Answers) -> list[str]:
        session.add_question(answers)
        return answers

    @router.post("/withdraw-question")
    def withdraw_question(answers: Answers) -> None:
        session.withdraw_question(answers)

    @router.post("/report")
    def report(audit: Annotated[bool, Body(embed=True)] = False) -> None:
        session.learner.ask_for_report(audit=audit)

    return router
