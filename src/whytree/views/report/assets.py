"""The styles and scripts of the views, which the report and the web app share."""

import base64
import json
from importlib.resources import files

_STYLES = ("base", "frame", "tiles", "tree", "answer", "guide", "figures", "card", "print")


def styles() -> str:
    """One style sheet for all the views."""
    sheets = (files(__package__) / "styles" / f"{name}.css" for name in _STYLES)
    return "\n".join(sheet.read_text("utf-8") for sheet in sheets)


def modules() -> dict[str, str]:
    """The source of each JavaScript module, by its file's name."""
    found = {one.name: one for one in (files(__package__) / "scripts").iterdir()}
    return {name: found[name].read_text("utf-8") for name in sorted(found) if name.endswith(".js")}


def import_map() -> str:
    """An import map that holds the modules themselves, for a page that has no server."""
    return json.dumps({"imports": {name: _data_url(name, js) for name, js in modules().items()}})


def _data_url(name: str, source: str) -> str:
    # Nothing is relative to a data URL, so its imports go by the bare names in the map.
    source = source.replace(' from "./', ' from "') + f"//# sourceURL={name}"
    return f"data:text/javascript;base64,{base64.b64encode(source.encode()).decode()}"
