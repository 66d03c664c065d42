"""`whytree serve`: a model's answers and explanations over HTTP. Nothing is kept or changed."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.responses import JSONResponse
from PIL import Image
from pydantic import BaseModel, Field, create_model

from whytree.data.image_set import ImageSet
from whytree.model.explanation import Explanation
from whytree.tasks import explain as explaining
from whytree.tasks import predict as predicting
from whytree.tasks.fitted import FittedModel
from whytree.tasks.photo import photo_details
from whytree.version import __version__
from whytree.views.pictures import Galleries
from whytree.views.report.model_data import model_data
from whytree.web.access import Access
from whytree.web.site import Places, new_site
from whytree.web.uploads import OPENAPI_BODY, Uploads

Coverage = Annotated[
    float | None,
    Query(gt=0, lt=1, description="As `--coverage`, in place of the server's own."),
]


class Health(BaseModel):
    status: str
    model: str = Field(description="The model's fingerprint, which every answer repeats.")
    classes: list[str]
    normal: str | None = Field(description="The answer when no sign is seen, if there is one.")
    multilabel: bool = Field(description="Whether each answer has `labels`, a list.")
    coverage: float | None
    version: str


Prediction = create_model(
    "Prediction",
    __doc__="A row of `whytree predict --json`, whose `id` is the uploaded file's name.",
    **{  # type: ignore[call-overload]
        key: (kind, ... if key in predicting.Prediction.__required_keys__ else None)
        for key, kind in get_type_hints(predicting.Prediction).items()
    },
)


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


def serving_app(fitted: FittedModel, access: Access, queue: int, galleries: Galleries) -> FastAPI:
    """Loads the encoder, so that the first request is as quick as the rest."""
    model, uploads = fitted.model, Uploads(queue)
    fitted.decoding()
    fitted.encode(ImageSet.of_pictures([Image.effect_noise((64, 64), 64)]))  # Never in the cache.
    app = new_site("serve", Path(fitted.path or "model").name, access, openapi=True)
    views = {"model": model_data(model, galleries)}

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> Health:
        """Answers at once, however many pictures are waiting."""
        return Health(
            status="ok",
            model=model.fingerprint,
            classes=list(model.labels),
            normal=None if model.normal is None else model.classes[model.normal],
            multilabel=model.is_multilabel,
            coverage=fitted.settings.inference.coverage,
            version=__version__,
        )

    taking_files = partial(app.post, responses=_REFUSALS, openapi_extra=OPENAPI_BODY)

    async def as_asked(coverage: Coverage = None, reasons_only: bool = False) -> FittedModel:
        asked = {"inference.coverage": coverage, "inference.reasons_only": reasons_only}
        return fitted.with_settings({key: value for key, value in asked.items() if value})

    @taking_files("/predict", response_model=list[Prediction])
    async def predict(
        request: Request, own: Annotated[FittedModel, Depends(as_asked)], scores: bool = False
    ) -> Response:
        """What `whytree predict --json` prints, with a row for each file in order."""

        def rows(files: ImageSet) -> list[predicting.Prediction]:
            return list(predicting.predict(own, [files], scores=scores))

        return JSONResponse(await uploads.answer(request, rows))

    @taking_files("/explain", response_model=list[Explanation])
    async def explain(
        request: Request,
        own: Annotated[FittedModel, Depends(as_asked)],
        where: bool = False,
        versus: str | None = None,
    ) -> Response:
        """What `whytree explain --json` prints, with an entry for each file in order."""

        def entries(files: ImageSet) -> list[dict[str, Any]]:
            found = explaining.explain(own, [files], versus=versus, where=where)
            return [one.to_dict() for one in found]

        return JSONResponse(await uploads.answer(request, entries))

    @app.get("/api/views", include_in_schema=False)
    async def page_data() -> Response:
        return JSONResponse(views)

    @app.post("/api/photo", include_in_schema=False)
    async def photo(request: Request, cover: Places) -> Response:
        work = partial(photo_details, fitted, cover=cover, with_picture=True)
        details, _ = await uploads.answer(request, work)
        return JSONResponse(details)

    return app
