"""What both servers have: the guard, one-line errors, a page, and its scripts and styles."""

from importlib.resources import files
from pathlib import PurePath
from typing import Annotated

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from whytree.errors import WhytreeError
from whytree.names import displayable
from whytree.tasks.teaching.history import StaleError
from whytree.version import __version__
from whytree.views.report import assets
from whytree.web.access import STATIC, Access
from whytree.web.guard import Guard

_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}

Share = Annotated[float, Field(ge=0, le=1)]
Place = tuple[Share, Share, Share, Share]
"""Left, top, right and bottom, in shares of a picture's width and height."""


def _in_fours(places: Annotated[str, Query(pattern=r"^((0\.\d+|0|1)( |$))*$")] = "") -> list[Place]:
    shares = map(float, places.split())
    return list(zip(shares, shares, shares, shares, strict=False))


Places = Annotated[list[Place], Depends(_in_fours)]


def new_site(command: str, model_name: str, access: Access, *, openapi: bool = False) -> FastAPI:
    """An application whose front page is `templates/<command>.html`."""
    app = FastAPI(
        title=f"whytree {command}",
        version=__version__,
        openapi_url="/openapi.json" if openapi else None,
        docs_url=None,  # Both of FastAPI's viewers load their scripts from the internet.
        redoc_url=None,
    )
    app.add_middleware(Guard, access=access)
    for fault in (WhytreeError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(fault, _refusal)

    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined
    )
    html = templates.get_template(f"{command}.html").render(
        command=command, model_name=displayable(model_name)
    )
    texts = {f"views/{name}": source for name, source in assets.modules().items()}
    texts["views.css"] = assets.styles()
    texts |= {one.name: one.read_text("utf-8") for one in (files(__package__) / "static").iterdir()}

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse(html)

    @app.get(STATIC + "{name:path}", include_in_schema=False)
    async def static(name: str) -> Response:
        if name not in texts:
            raise HTTPException(404)
        return Response(texts[name], media_type=_MEDIA_TYPES.get(PurePath(name).suffix))

    return app


async def _refusal(_: Request, error: Exception) -> Response:
    status, message = 400, str(error)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, message = 422, f"{first['loc'][-1]}: {first['msg']}."
    elif isinstance(error, OSError):
        status, message = 507, f"A file cannot be written ({error.strerror}). Free some space."
    elif isinstance(error, StaleError):
        status = 409
    elif isinstance(error.__cause__, OSError):
        status = 507
    return JSONResponse({"detail": displayable(message)}, status)
