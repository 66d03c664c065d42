"""Putting the page together: one file, with its styles, scripts and data inside."""

import base64
import hashlib
import json
from datetime import date
from functools import partial
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from whytree.model.model import Model
from whytree.names import displayable
from whytree.version import __version__
from whytree.views.pictures import data_address
from whytree.views.report import assets
from whytree.views.terminal.lines import percent


def render_report(model: Model, data: dict[str, Any], card: dict[str, Any]) -> str:
    """The scripts read the `data`, and the templates read the `card` too."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "thousands": "{:,}".format, "digest": _digest}
    environment.filters["slug"] = partial(quote, safe="", errors="replace")
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html").render(
        card,
        model=model,
        data=data,
        today=date.today(),
        style=assets.styles(),
        import_map=_import_map(),
        version=__version__,
    )


def _import_map() -> str:
    """It holds the modules themselves."""
    imports = {}
    for name, source in assets.modules().items():
        # Nothing is relative to a data URL, so its imports go by the bare names in the map.
        bare = source.replace(' from "./', ' from "') + f"//# sourceURL={name}"
        imports[name] = data_address(bare.encode(), "text/javascript")
    return json.dumps({"imports": imports})


def _as_text(value: object) -> object:
    """Markup is ours. Any other text may be a user's, and must not steer the text around it."""
    return displayable(value) if type(value) is str else value


def _digest(source: str) -> str:
    """What the Content-Security-Policy knows our own script or style by."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
