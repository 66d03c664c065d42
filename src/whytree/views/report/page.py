"""Putting the page together: one file, with its styles, scripts and data inside."""

import base64
import hashlib
from datetime import date
from functools import cache, partial
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from whytree import __version__
from whytree.measure.verdict import TRUTH_TITLES
from whytree.model.coverage import sharing_a_bar
from whytree.model.model import Model
from whytree.model.summary import as_taxonomy
from whytree.model.teaching import BESIDE_TRUTH
from whytree.names import displayable
from whytree.views.report import assets, card
from whytree.views.report.contents import ReportContents
from whytree.views.report.offline import page_data
from whytree.views.terminal.lines import percent


def render_report(
    model: Model, contents: ReportContents, file_name: str, saved: date | None = None
) -> str:
    """The whole page. The model's `file_name` is for the title and the `edit` command."""
    level = contents.level(model)
    return _template().render(
        model=model,
        contents=contents,
        level=level,
        data=page_data(model, contents) | {"modelFile": file_name},
        rows=card.card_rows(model),
        truths=card.truths(model, contents),
        held_out_curve=card.held_out_curve(model),
        unknown=card.unknown_classes(model, contents.images),
        shared_bar=sharing_a_bar(model.held_out, level, model.labels) if level else [],
        taxonomy=as_taxonomy(model),
        today=date.today(),
        saved=saved,
        truth_titles=TRUTH_TITLES,
        beside_truth=BESIDE_TRUTH,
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
    environment.filters["slug"] = partial(quote, safe="", errors="replace")
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("page.html")


def _as_text(value: object) -> object:
    """Markup is ours. Any other text may be a user's, and must not steer the text around it."""
    return displayable(value) if type(value) is str else value


def _digest(source: str) -> str:
    """What the Content-Security-Policy knows our own script or style by."""
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
