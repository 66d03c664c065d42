"""Which encoder a name means, and what can be known of it without loading it."""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from whytree.data.documents import read_document
from whytree.encode import hub
from whytree.encode.libraries import first_line
from whytree.encode.preprocessing import Preprocessing
from whytree.encode.tower import Side
from whytree.encode.weights import as_float32, read_weights
from whytree.errors import WhytreeError
from whytree.model.places import LOCAL

DEFAULT_BACKBONE = "google/siglip-base-patch16-224"
DEFAULT_REVISION = "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
SMALL_BACKBONE = "facebook/dinov2-small"
"""A quarter of the default's size, and made for pictures of any size. It reads no phrases."""
SMALL_REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"

Family = Literal["clip", "siglip", "images"]

_MODEL_TYPES = ("clip", "siglip", "dinov2", "dinov2_with_registers", "vit")
# What transformers assumes where a configuration is silent.
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "patch_size": 16}
_BASE_OF: dict[str, dict[str, Any]] = {
    "clip": {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5, "patch_size": 32},
    "siglip": {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6},
    "dinov2": {"hidden_act": "gelu", "layer_norm_eps": 1e-6, "patch_size": 14},
    "dinov2_with_registers": {"hidden_act": "gelu", "layer_norm_eps": 1e-6},
    "vit": {"hidden_act": "gelu", "layer_norm_eps": 1e-12},
    "clip texts": {"hidden_size": 512, "num_attention_heads": 8, "max_position_embeddings": 77},
    "siglip texts": {"max_position_embeddings": 64},
}
_HUB_NAME = re.compile(r"[A-Za-z0-9](?:[\w.-]{0,94}\w)?/\w(?:[\w.-]{0,94}\w)?", re.ASCII)
_TOKENIZER_FILES = ("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json")
_PROCESSOR_FILES = ("preprocessor_config.json", "processor_config.json")
_CONTENT_SUFFIXES = {".json", ".safetensors", ".model", ".txt"}


@dataclass(frozen=True)
class Checkpoint:
    """An encoder's description. Its weights are looked for only when one is read."""

    name: str
    revision: str
    """The hub's commit, or a digest of a folder's content."""
    model_type: str
    width: int
    token_width: int
    """The length of a patch token inside the image network."""
    patch_size: int
    preprocessing: Preprocessing
    drops_punctuation: bool
    """As the first SigLIP's tokenizer does."""

    @property
    def family(self) -> Family:
        if self.model_type == "clip":
            return "clip"
        return "siglip" if self.model_type == "siglip" else "images"

    @property
    def label(self) -> str:
        """What its cache files are called. A folder's name is left out, so that it may move."""
        return "folder" if os.path.isabs(self.name) else self.name

    @cached_property
    def description(self) -> Path:
        """Where its configuration and tokenizer are, downloading them if need be."""
        is_local = os.path.isabs(self.name)
        folder = Path(self.name) if is_local else hub.cached_snapshot(self.name, self.revision)
        if folder is None or not (is_local or self._has_tokenizer(folder)):
            folder = hub.download_description(self.name, self.revision)
        if not self._has_tokenizer(folder):
            raise WhytreeError(f"{self.name}: has no tokenizer. Choose a checkpoint that has.")
        return folder

    @cached_property
    def folder(self) -> Path:
        """The same folder, with all the weights."""
        if not (os.path.isabs(self.name) or hub.weight_files(self.description)):
            hub.download_weights(self.name, self.revision)
        if not hub.weight_files(self.description):
            raise WhytreeError(
                f"{self.name}: has no weights ({hub.SAFETENSORS} or {hub.PICKLED}). "
                "Choose a checkpoint that has."
            )
        return self.description

    @cached_property
    def logit_scale(self) -> float:
        """The factor on cosines that it was trained with, or CLIP's if it has none."""
        if (self.name, self.revision) == (DEFAULT_BACKBONE, DEFAULT_REVISION):
            return _DEFAULT_LOGIT_SCALE
        return 100.0 if self.family == "images" else math.exp(self.weight("logit_scale").item())

    def config(self, side: Side) -> dict[str, Any]:
        """The configuration of one of its networks."""
        return _side_config(_read_config(self.name, self.description, ("config.json",)), side)

    def weight(self, name: str) -> NDArray[Any]:
        """In float32, by the name that CLIP would give it."""
        side: Side = "texts" if name.startswith("text_") else "images"
        if side not in self._weights:
            files = self._files_of(side)
            with self.reading():
                self._weights[side] = read_weights(files, images_only=self.family == "images")
        if name not in self._weights[side]:
            raise self.damaged(f"it lacks the weight {name}")
        return as_float32(self._weights[side][name])

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Damage shows as anything from OSError to a bare Exception, in any library's words."""
        try:
            yield
        except WhytreeError:
            raise
        except Exception as error:
            raise self.damaged(first_line(error)) from error

    def damaged(self, cause: str) -> WhytreeError:
        """The error for files that are there but cannot be loaded."""
        advice = (
            "Copy or save it again."
            if os.path.isabs(self.name)
            else f"Run: hf download {self.name} --revision {self.revision} --force-download"
        )
        return WhytreeError(f"{self.name}: this encoder cannot be loaded ({cause}). {advice}")

    @cached_property
    def _weights(self) -> dict[Side, dict[str, NDArray[Any]]]:
        return {}

    def _files_of(self, side: Side) -> list[Path]:
        """A whole checkpoint comes first, so that downloading one mends a damaged side."""
        alone = self.description / ".whytree" / f"{side}.safetensors"
        has_sides = self.family != "images" and not os.path.isabs(self.name)
        if not has_sides or hub.weight_files(self.description):
            return hub.weight_files(self.folder)
        is_there = alone.is_file() or hub.download_side(self.name, self.revision, side, alone)
        return [alone] if is_there else hub.weight_files(self.folder)

    def _has_tokenizer(self, folder: Path) -> bool:
        return self.family == "images" or bool(_first_of(_TOKENIZER_FILES, folder))


# Written out so that a model fitted on this encoder's embeddings needs no download.
_DEFAULT = {
    "model_type": "siglip",
    "width": 768,
    "token_width": 768,
    "patch_size": 16,
    "drops_punctuation": True,
    "preprocessing": Preprocessing((224, 224), None, "bicubic", 1 / 255, (0.5,) * 3, (0.5,) * 3),
}
_DEFAULT_LOGIT_SCALE = 117.330766


def full_name(backbone: str) -> str:
    """A hub name as it is; anything that could be a path, made absolute."""
    owner = backbone.partition("/")[0]
    is_hub_name = _HUB_NAME.fullmatch(backbone) and not re.search(r"--|\.\.|\.git$", backbone)
    if backbone in (DEFAULT_BACKBONE, LOCAL) or (is_hub_name and not os.path.isdir(owner)):
        return backbone
    return os.path.realpath(os.path.expanduser(backbone))


def find_checkpoint(name: str, revision: str | None) -> Checkpoint:
    """Describe the encoder that a `full_name` stands for."""
    if name == DEFAULT_BACKBONE and revision in (None, DEFAULT_REVISION):
        return Checkpoint(name, DEFAULT_REVISION, **_DEFAULT)  # type: ignore[arg-type]
    if name == LOCAL:
        raise WhytreeError(
            "This model's encoder is a folder, whose place only the machine that fitted it knows. "
            "Give a copy of that folder as --backbone or --set encoder.backbone=FOLDER (for "
            "lf-cbm's phrases, as --concept-backbone)."
        )
    if os.path.isabs(name):
        if not os.path.isdir(name):
            raise WhytreeError(
                f"{name}: there is no such folder. An encoder is a checkpoint's folder, "
                f"or a hub name such as {DEFAULT_BACKBONE}."
            )
        found = read_checkpoint(name, Path(name))
        if revision not in (None, found.revision):
            raise WhytreeError(
                f"{name}: its content is not that of revision {revision}, so the encoder has "
                "changed. Restore its files, or fit the model again."
            )
        return found
    folder = hub.cached_snapshot(name, revision)
    if folder is None or not _first_of(_PROCESSOR_FILES, folder):
        folder = hub.download_description(name, revision)
    return read_checkpoint(name, folder, revision=folder.name)


def read_checkpoint(name: str, folder: Path, revision: str | None = None) -> Checkpoint:
    """Describe the checkpoint in a folder. Without a revision, its content identifies it."""
    if (folder / "open_clip_config.json").is_file() and not _first_of(_PROCESSOR_FILES, folder):
        raise WhytreeError(
            f"{name}: is in open_clip's format, and whytree reads that of transformers. Choose a "
            "converted copy, or encode with open_clip yourself and give whytree embedding files."
        )
    config = _read_config(name, folder, ("config.json",))
    if config.get("model_type") not in _MODEL_TYPES:
        is_timm = "pretrained_cfg" in config
        what = "in timm's format" if is_timm else f"of type {config.get('model_type')!r}"
        raise WhytreeError(
            f"{name}: is a model {what}. "
            f"Choose an encoder of one of these types: {', '.join(_MODEL_TYPES)}."
        )
    processor = _read_config(name, folder, _PROCESSOR_FILES)
    try:
        lengths = _lengths(config)
        processor = processor.get("image_processor", processor)
        preprocessing = Preprocessing.from_config(processor, config["model_type"])
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise WhytreeError(
            f"{name}: its configuration cannot be used ({cause}). Choose another checkpoint."
        ) from error
    revision, has_pieces = revision or _content_digest(folder), (folder / "spiece.model").is_file()
    return Checkpoint(name, revision, config["model_type"], *lengths, preprocessing, has_pieces)


def _first_of(names: tuple[str, ...], folder: Path) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _read_config(name: str, folder: Path, files: tuple[str, ...]) -> dict[str, Any]:
    path = _first_of(files, folder)
    config = path and read_document(path, typed=True)
    if not isinstance(config, dict):
        raise WhytreeError(
            f"{name}: has no usable {files[0]}. Give a checkpoint in the layout of transformers, "
            "with its image processor."
        )
    return config


def _side_config(config: dict[str, Any], side: Side) -> dict[str, Any]:
    kind, key = config["model_type"], "vision_config" if side == "images" else "text_config"
    if kind in ("clip", "siglip"):  # Early CLIP checkpoints have both, and the second one counts.
        config = config.get(f"{key}_dict") or config.get(key) or {}
    return _BASE | _BASE_OF[kind] | _BASE_OF.get(f"{kind} {side}", {}) | config


def _lengths(config: dict[str, Any]) -> tuple[int, int, int]:
    """Of a vector, of a token, and of a patch's side."""
    vision = _side_config(config, "images")
    token = int(vision["hidden_size"])
    width = int(config.get("projection_dim", 512)) if config["model_type"] == "clip" else token
    return width, token, int(vision["patch_size"])


def _content_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    reads_pickles = not hub.weight_files(folder, hub.SAFETENSORS)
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
