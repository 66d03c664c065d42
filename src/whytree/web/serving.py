"""`whytree serve`: a model's answers and explanations over HTTP. Nothing is kept or changed."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from whytree import __version__
from whytree.data.image_set import ImageSet
from whytree.model.explanation import Explanation
from whytree.tasks import explain as explaining
from whytree.tasks import predict as predicting
from whytree.tasks.fitted import FittedModel
from whytree.views.report.data import views_data
from whytree.views.report.pictures import Galleries
from whytree.web import photos
from whytree.web.access import Access
from whytree.web.site import new_site
from whytree.web.uploads import OPENAPI_BODY, Uploads

Coverage = Annotated[
    float | None,
    Query(gt=0, lt=1, description="As `--coverage`, in place of the server's own."),
]


class Health(BaseModel):
    status: str
    model: str = Field(description="The model's fingerprint, which every answer repeats.")
    classes: list[str]
    coverage: float | None
    version: str


class Prediction(BaseModel):
    """A row of `whytree predict --json`."""

    id: str = Field(description="The uploaded file's name.")
    label: str
    probability: float
    unfamiliar: bool
    explained: bool = Field(description="Whether the seen reasons alone give this answer.")
    model: str
    sha256: str
    scores: dict[str, float] | None = Field(None, description="With `scores`.")
    stopped: bool | None = Field(None, description="With `inference.stop_below`.")
    set: list[str] | None = Field(None, description="With a coverage.")
    set_name: str | None = None
    review: bool | None = Field(None, description="Whether a person should look at this image.")


class Refusal(BaseModel):
    detail: str = Field(description="One line with the cause and the way out.")


_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "No `file` field, too many, or an option that the model cannot meet.",
        401: "The token is missing or wrong. Send it as `Authorization: Bearer TOKEN`.",
        403: "A foreign Host or Origin.",
        413: "Too many bytes or pixels.",
        415: "A file is no readable image. No file of the request is answered.",
        422: "An option of the wrong type.",
        503: "Overloaded. Try again after `Retry-After` seconds.",
    }.items()
}


def serving_app(
    fitted: FittedModel, access: Access, queue: int, galleries: Galleries | None = None
) -> FastAPI:
    """Loads the encoder, so that the first request is as quick as the rest."""
    model, uploads = fitted.model, Uploads(queue)
    fitted.decoding()
    photos.warm_up(fitted)
    app = new_site("serve", Path(fitted.path or "model").name, access, openapi=True)
    views = views_data(model, galleries=galleries)

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> Health:
        """Answers at once, however many pictures are waiting."""
        return Health(
            status="ok",
            model=model.fingerprint,
            classes=list(model.classes),
            coverage=fitted.settings.inference.coverage,
            version=__version__,
        )

    @app.post(
        "/predict", response_model=list[Prediction], responses=_REFUSALS, openapi_extra=OPENAPI_BODY
    )
    async def predict(
        request: Request,
        scores: bool = False,
        coverage: Coverage = None,
        reasons_only: bool = False,
    ) -> Response:
        """What `whytree predict --json` prints, with a row for each file in order."""

        def rows(files: ImageSet) -> list[predicting.Prediction]:
            return list(
                predicting.predict(
                    fitted, [files], scores=scores, coverage=coverage, reasons_only=reasons_only
                )
            )

        return JSONResponse(await uploads.answer(request, rows))

    @app.post(
        "/explain",
        response_model=list[Explanation],
        responses=_REFUSALS,
        openapi_extra=OPENAPI_BODY,
    )
    async def explain(
        request: Request,
        where: bool = False,
        versus: str | None = None,
        coverage: Coverage = None,
        reasons_only: bool = False,
    ) -> Response:
        """What `whytree explain --json` prints, with an entry for each file in order."""

        def entries(files: ImageSet) -> list[dict[str, Any]]:
            found = explaining.explain(
                fitted,
                [files],
                versus=versus,
                where=where,
                coverage=coverage,
                reasons_only=reasons_only,
            )
            return [one.to_dict() for one in found]

        return JSONResponse(await uploads.answer(request, entries))

    @app.get("/api/views", include_in_schema=False)
    async def page_data() -> Response:
        return JSONResponse(views)

    @app.post("/api/photo", include_in_schema=False)
    async def photo(request: Request) -> Response:
        def details(files: ImageSet) -> dict[str, Any]:
            return photos.explained(fitted, files)[0] | photos.upload_fields(fitted, files)

        return JSONResponse(await uploads.answer(request, details))

    return app
