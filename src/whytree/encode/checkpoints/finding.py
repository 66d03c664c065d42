"""Which encoder a name means: one on the hub, or one in a folder."""

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from whytree.data.documents import read_json
from whytree.encode.checkpoints import hub
from whytree.encode.checkpoints.checkpoint import MODEL_TYPES, Checkpoint
from whytree.encode.checkpoints.preprocessing import Preprocessing
from whytree.encode.checkpoints.weights import SAFETENSORS, weight_files
from whytree.errors import WhytreeError
from whytree.model.redaction import LOCAL

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"
DEFAULT_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"

_HUB_NAME = re.compile(r"[A-Za-z0-9](?:[\w.-]{0,94}\w)?/\w(?:[\w.-]{0,94}\w)?", re.ASCII)
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
_CONTENT_SUFFIXES = {".json", ".safetensors", ".model", ".txt"}


def full_name(backbone: str) -> str:
    """A hub name as it is; anything that could be a path, made absolute."""
    owner = backbone.partition("/")[0]
    is_hub_name = _HUB_NAME.fullmatch(backbone) and not re.search(r"--|\.\.|\.git$", backbone)
    if backbone in (DEFAULT_BACKBONE, LOCAL) or (is_hub_name and not os.path.isdir(owner)):
        return backbone
    return os.path.realpath(os.path.expanduser(backbone))


def same_backbone(first: str, second: str) -> bool:
    """Whether two names mean one encoder. The hub ignores letter case; a path may be relative."""
    names = full_name(first), full_name(second)
    return len({name if os.path.isabs(name) else name.casefold() for name in names}) == 1


def find_checkpoint(name: str, revision: str | None) -> Checkpoint:
    """Describe the encoder that a `full_name` stands for."""
    if name == DEFAULT_BACKBONE and revision in (None, DEFAULT_REVISION):
        return _default()
    if name == LOCAL:
        raise WhytreeError(
            "This model's encoder is a folder, whose place only the machine that fitted it knows. "
            "Give a copy of that folder as --backbone or --set encoder.backbone=FOLDER (for "
            "lf-cbm's phrases, as --concept-backbone)."
        )
    if not os.path.isabs(name):
        folder = hub.snapshot(name, revision, _PROCESSOR_FILES)
        return _described(name, folder, revision=folder.name)
    if not os.path.isdir(name):
        raise WhytreeError(
            f"{name}: there is no such folder. An encoder is a checkpoint's folder, "
            f"or a hub name such as {DEFAULT_BACKBONE}."
        )
    found = _described(name, Path(name))
    if revision not in (None, found.revision):
        raise WhytreeError(
            f"{name}: its content is not that of revision {revision}, so the encoder has "
            "changed. Restore its files, or fit the model again."
        )
    return found


def _default() -> Checkpoint:
    """Written out so that a model fitted on this encoder's embeddings needs no download."""
    how = Preprocessing.from_config({}, "siglip")
    default = Checkpoint(DEFAULT_BACKBONE, DEFAULT_REVISION, {"model_type": "siglip"}, how, True)
    default.logit_scale = 117.330766
    return default


def _described(name: str, folder: Path, revision: str | None = None) -> Checkpoint:
    """Without a revision, the folder's content identifies it."""
    if (folder / "open_clip_config.json").is_file() and not hub.first_of(_PROCESSOR_FILES, folder):
        raise WhytreeError(
            f"{name}: is in open_clip's format, and whytree reads that of transformers. Choose a "
            "converted copy, or encode with open_clip yourself and give whytree embedding files."
        )
    config = _read_config(name, folder, ("config.json",))
    if str(kind := config.get("model_type")) not in MODEL_TYPES:
        what = "in timm's format" if "pretrained_cfg" in config else f"of type {kind!r}"
        raise WhytreeError(
            f"{name}: is a model {what}. "
            f"Choose an encoder of one of these types: {', '.join(MODEL_TYPES)}."
        )
    processor = _read_config(name, folder, _PROCESSOR_FILES)
    revision, has_pieces = revision or _content_digest(folder), (folder / "spiece.model").is_file()
    try:
        how = Preprocessing.from_config(processor.get("image_processor", processor), str(kind))
        return Checkpoint(name, revision, config, how, has_pieces)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise WhytreeError(
            f"{name}: its configuration cannot be used ({cause}). Choose another checkpoint."
        ) from error


def _read_config(name: str, folder: Path, files: tuple[str, ...]) -> dict[str, Any]:
    path = hub.first_of(files, folder)
    if not isinstance(config := path and read_json(path), dict):
        raise WhytreeError(
            f"{name}: has no usable {files[0]}. Give a checkpoint in the layout of transformers, "
            "with its image processor."
        )
    return config


def _content_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    reads_pickles = not weight_files(folder, SAFETENSORS)
    try:
        for path in sorted(folder.iterdir()):
            is_read = path.suffix in _CONTENT_SUFFIXES or (reads_pickles and path.suffix == ".bin")
            if is_read and path.is_file() and path.name[0] != ".":
                stat = path.stat()
                stamp = (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
                digest.update(os.fsencode(path.name) + _file_digest(path, stamp))
    except OSError as error:
        raise WhytreeError(f"{error.filename}: cannot be read ({error.strerror}).") from error
    return f"sha256:{digest.hexdigest()}"


@lru_cache(maxsize=256)
def _file_digest(path: Path, _stamp: tuple[int, ...]) -> bytes:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()
