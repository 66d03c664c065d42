"""Putting the page together: one file, with its styles, scripts and data inside."""

import base64
import hashlib
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from whytree import __version__
from whytree.measure.verdict import TRUTH_TITLES
from whytree.model.model import Model
from whytree.names import displayable
from whytree.views.report import assets
from whytree.views.report.card import card_rows, reason_facts
from whytree.views.report.contents import ReportContents
from whytree.views.report.offline import page_data
from whytree.views.terminal.lines import percent


def render_report(model: Model, contents: ReportContents, *, file_name: str) -> str:
    """The whole page. `file_name` is the model's, for the title and the `edit` command."""
    return _template().render(
        model=model,
        audit=contents.audit,
        truth_titles=TRUTH_TITLES,
        card=card_rows(model),
        held_out=model.card.held_out,
        reasons=reason_facts(model, contents),
        data=page_data(model, contents) | {"modelFile": file_name},
        style=assets.styles(),
        import_map=assets.import_map(),
        version=__version__,
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "thousands": "{:,}".format, "digest": _digest}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


def _as_text(value: object) -> object:
    """Markup is ours. Any other text may be a user's, and must not steer the text around it."""
    return displayable(value) if type(value) is str else value


def _digest(source: str) -> str:
    """What the Content-Security-Policy knows our own script or style by."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
