"""The styles and scripts of the views, which the report and the web app share."""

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
