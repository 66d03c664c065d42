"""Reading what `whytree audit --json` printed."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from whytree.data.documents import read_document
from whytree.errors import WhytreeError
from whytree.files import PathLike
from whytree.measure.verdict import Grade
from whytree.model.model import Model

Share = Annotated[float, Field(ge=0, le=1)]


class Audit(BaseModel):
    """The part of an audit that the page shows."""

    verdict: str
    grade: Grade
    images: int
    model: str
    """The fingerprint of the model that was audited."""
    accuracy: Share
    probe: Share | None
    zero_shot: Share | None
    random_selected: Share | None
    random_drawn: Share | None
    decoy_share: Share | None
    stability: Share | None = None
    truth: Share | None = None


def read_audit(path: PathLike, model: Model) -> Audit:
    """Refuse a file that is no audit, or that is the audit of another model."""
    advice = "Write one with `whytree audit MODEL --train DATA --test DATA --json > audit.json`."
    try:
        audit = Audit.model_validate(read_document(Path(path), typed=True))
    except ValidationError as error:
        keys = error.errors()[0]["loc"]
        fault = f" (its {keys[0]!r} is missing or wrong)" if keys else ""
        raise WhytreeError(f"{path}: is not an audit{fault}. {advice}") from None
    if audit.model != model.fingerprint:
        raise WhytreeError(f"{path}: is the audit of another model. {advice}")
    return audit
