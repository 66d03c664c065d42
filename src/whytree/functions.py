"""Python's counterparts of the commands that need no model."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from whytree.data.reading import read_images
from whytree.files import PathLike
from whytree.settings import Settings
from whytree.settings.parsing import updated
from whytree.tasks import concepts
from whytree.tasks import embed as embedding
from whytree.tasks.config import read_config

SettingsLike: TypeAlias = Mapping[str, Any] | PathLike | None


def embed(
    inputs: PathLike | Sequence[PathLike] = (),
    *,
    output: PathLike,
    texts: PathLike | None = None,
    backbone: PathLike | None = None,
    ray: str | None = None,
    settings: SettingsLike = None,
) -> int:
    """Encode images, or the phrases of the file `texts`, into an embedding file.

    It returns the number of rows written. `ray` is the address of a Ray cluster, or "local".
    """
    chosen = parsed_settings(settings, {"encoder.backbone": backbone})
    return embedding.embed(as_list(inputs), output, chosen, texts=texts, ray_address=ray)


def write_candidates(
    data: PathLike,
    *,
    output: PathLike,
    source: PathLike | Sequence[PathLike] | None = None,
    backbone: PathLike | None = None,
    settings: SettingsLike = None,
) -> list[str]:
    """Write the candidate concepts for some labelled images to a JSON file, and return them.

    `source` is a file, `builtin` (the default), `llm`, `wordnet`, `conceptnet` or `random`.
    """
    chosen = parsed_settings(settings, {"concepts": source, "encoder.backbone": backbone})
    images = read_images(data, training=True, groups=chosen.groups)
    return list(concepts.write_candidates(images, output, chosen).kept.texts)


def parsed_settings(settings: SettingsLike, arguments: Mapping[str, Any]) -> Settings:
    """A dictionary or a file of settings, under those arguments that are not None."""
    if isinstance(settings, str | os.PathLike):
        base = read_config(settings)
    else:
        base = updated(Settings(), settings or {})
    return updated(base, {key: value for key, value in arguments.items() if value is not None})


def as_list(values: Any) -> list[Any]:
    """One name or path stands for a list of one."""
    return [values] if isinstance(values, str | os.PathLike) else list(values)
