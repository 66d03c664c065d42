"""Each image's path and reasons, and a figure of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from whytree.data.features import REGIONS
from whytree.data.image_set import ImageSet
from whytree.data.images import prepare_image
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable
from whytree.model import explaining
from whytree.model.explanation import Explanation
from whytree.names import find_name
from whytree.tasks.fitted import FittedModel


def explain(
    fitted: FittedModel,
    inputs: Iterable[ImageSet],
    *,
    assume: Mapping[str, bool | str] | None = None,
    versus: str | None = None,
    where: bool = False,
    coverage: float | None = None,
    reasons_only: bool = False,
) -> Iterator[Explanation]:
    """With `where`, each image's main reasons have heat maps, from the same pass."""
    model, how = fitted.model, fitted.decoding(coverage, reasons_only=reasons_only)
    other = None if versus is None else find_name(versus, model.classes, "class")
    assumed = {
        model.concepts[find_name(concept, model.concepts, "concept")]: _is_present(concept, state)
        for concept, state in (assume or {}).items()
    }
    for images in fitted.encode_in_batches(inputs, [REGIONS] * where):
        if where and images.sources is None:
            raise WhytreeError(f"{images.ids[0]}: --where needs the photo, not its embedding.")
        found = explaining.explain(
            model, images.features, images.ids, how=how, assume=assumed, versus=other
        )
        for row, one in enumerate(found):
            if where:
                from whytree.tasks.steps.where import heat_maps

                maps = heat_maps(fitted, images, row, one).items()
                one = one.with_maps({c: heat.astype(float).round(3).tolist() for c, heat in maps})
            yield replace(one, sha256=images.hashes[row]) if images.hashes else one


def draw(
    output: PathLike, explanations: Iterable[Explanation], inputs: Sequence[ImageSet], top: int = 3
) -> list[Explanation]:
    """Write a figure of the explanations beside their photos, and return them."""
    from whytree.views.figure import PHOTO_PIXELS, check_figure, draw_figure

    sources = {one.id: one.source for images in inputs for one in images.examples()}
    check_writable(output, sources, "figure")
    drawn = check_figure(output, explanations)
    photos = [
        prepare_image(sources[one.id], at_least=PHOTO_PIXELS) if one.id in sources else None
        for one in drawn
    ]
    draw_figure(Path(output), list(zip(drawn, photos, strict=True)), top)
    return drawn


def _is_present(concept: str, state: bool | str) -> bool:
    word = state.strip().lower() if isinstance(state, str) else state
    if word not in (True, False, "present", "absent", "yes", "no"):
        raise WhytreeError(f"Cannot assume that {concept!r} is {state!r}. Say present or absent.")
    return word in (True, "present", "yes")
