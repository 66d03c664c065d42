"""Each image's path and reasons, and a figure of them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PIL import Image

from whytree.data.image_set import ImageSet
from whytree.data.images import ImageSource, UnreadableImageError, content_hash, prepare_image
from whytree.errors import WhytreeError
from whytree.files import PathLike, check_writable
from whytree.model import explaining
from whytree.model.explanation import Explanation
from whytree.names import find_name
from whytree.tasks.fitted import FittedModel
from whytree.tasks.steps.crops import galleries
from whytree.tasks.steps.where import features_to_locate, locate

_DECODED_SIDE = 1024


def explain(
    fitted: FittedModel,
    inputs: Iterable[ImageSet],
    main_only: bool = False,
    *,
    assume: Mapping[str, bool | str] | None = None,
    versus: object = None,
    where: bool = False,
) -> Iterator[Explanation]:
    """The reasons in a picture have their boxes. With `where`, the main ones have maps too.

    `main_only` spends no pass of the encoder on the place of a lesser reason.
    """
    model, how = fitted.model, fitted.decoding()
    if versus is not None and model.is_multilabel:
        raise WhytreeError("This model's labels do not exclude each other. Leave --versus out.")
    other = None if versus is None else find_name(str(versus), model.classes, "class")
    assumed = {
        model.concepts[find_name(concept, model.concepts, "concept")]: _is_present(concept, state)
        for concept, state in (assume or {}).items()
    }
    for images in fitted.encode_in_batches(inputs, features_to_locate(model.bank)):
        if where and images.sources is None:
            raise WhytreeError(f"{images.ids[0]}: --where needs the photo, not its embedding.")
        found = explaining.explain(
            model, images.features, images.ids, how=how, assume=assumed, versus=other
        )
        for row, one in enumerate(found):
            if images.sources and (
                places := locate(fitted, images.take(slice(row, row + 1)), one, main_only=main_only)
            ):
                one = one.located(places, maps=where)
            yield replace(one, sha256=images.hashes[row]) if images.hashes else one


def draw(
    fitted: FittedModel,
    output: PathLike,
    explanations: Iterable[Explanation],
    inputs: Sequence[ImageSet],
    top: int = 3,
    training: ImageSet | None = None,
) -> list[Explanation]:
    """Write a figure of the explanations beside their photos, and return them."""
    from whytree.views.figure import check_figure, draw_figure

    sources = dict(pair for one in inputs for pair in zip(one.ids, one.sources or (), strict=False))
    check_writable(output, sources, "figure")
    check_figure(output, sum(map(len, inputs)))
    drawn = list(explanations)
    photos = [_photo(fitted, sources[one.id]) if one.id in sources else None for one in drawn]
    shown = galleries(fitted.model, training, cache=fitted.settings.encoder.cache)
    draw_figure(Path(output), list(zip(drawn, photos, strict=True)), shown, top)
    return drawn


def picture_html(fitted: FittedModel, explanation: Explanation, source: ImageSource | None) -> str:
    """For a notebook. It is empty if there is no picture, or no longer the same one."""
    from whytree.views.figure import places_html

    with suppress(UnreadableImageError):
        if source is not None and content_hash(source) == explanation.sha256:
            shown = galleries(fitted.model, cache=fitted.settings.encoder.cache)
            return places_html(explanation, _photo(fitted, source), shown)
    return ""


def _photo(fitted: FittedModel, source: ImageSource) -> Image.Image:
    return prepare_image(source, fitted.model.encoder.preparation, at_least=_DECODED_SIDE)


def _is_present(concept: str, state: bool | str) -> bool:
    word = state.strip().lower() if isinstance(state, str) else state
    if word not in (True, False, "present", "absent", "yes", "no"):
        raise WhytreeError(f"Cannot assume that {concept!r} is {state!r}. Say present or absent.")
    return word in (True, "present", "yes")
