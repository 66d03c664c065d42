"""What can be known of an encoder without loading it, and its weights when one is asked for."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from whytree.encode.checkpoints import hub
from whytree.encode.checkpoints.hub import Side
from whytree.encode.checkpoints.preprocessing import Preprocessing
from whytree.encode.checkpoints.weights import as_float32, read_weights, weight_files
from whytree.encode.libraries import first_line
from whytree.errors import WhytreeError

# What transformers assumes where a configuration is silent.
_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "patch_size": 16}
MODEL_TYPES: dict[str, dict[str, Any]] = {
    "clip": {"hidden_act": "quick_gelu", "layer_norm_eps": 1e-5, "patch_size": 32},
    "siglip": {"hidden_act": "gelu_pytorch_tanh", "layer_norm_eps": 1e-6},
    "dinov2": {"hidden_act": "gelu", "layer_norm_eps": 1e-6, "patch_size": 14},
    "dinov2_with_registers": {"hidden_act": "gelu", "layer_norm_eps": 1e-6},
    "vit": {"hidden_act": "gelu", "layer_norm_eps": 1e-12},
}
_FOR_TEXTS = {
    "clip": {"hidden_size": 512, "num_attention_heads": 8, "max_position_embeddings": 77},
    "siglip": {"max_position_embeddings": 64},
}
_TOKENIZER_FILES = ("tokenizer.json", "spiece.model", "tokenizer.model", "vocab.json")


@dataclass
class Checkpoint:
    """An encoder's description. Its weights are looked for only when one is read."""

    name: str
    revision: str
    """The hub's commit, or a digest of a folder's content."""
    stated: Mapping[str, Any]
    """Its `config.json`."""
    preprocessing: Preprocessing
    drops_punctuation: bool
    """As the first SigLIP's tokenizer does."""

    def __post_init__(self) -> None:
        self._weights: dict[Side, dict[str, NDArray[Any]]] = {}
        self.model_type: str = self.stated["model_type"]
        self.patch_size = int(self.config("images")["patch_size"])
        self.width = self.token_width = int(self.config("images")["hidden_size"])
        """Of a vector, and of a patch's token inside the image network."""
        if self.model_type == "clip":
            self.width = int(self.stated.get("projection_dim", 512))

    @property
    def family(self) -> Literal["clip", "siglip", "images"]:
        if self.model_type == "clip":
            return "clip"
        return "siglip" if self.model_type == "siglip" else "images"

    @property
    def is_folder(self) -> bool:
        return os.path.isabs(self.name)

    @property
    def label(self) -> str:
        """What its cache files are called. A folder's name is left out, so that it may move."""
        return "folder" if self.is_folder else self.name

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of patches in a whole picture."""
        _, height, width = self.preprocessing.shape
        return height // self.patch_size, width // self.patch_size

    @cached_property
    def description(self) -> Path:
        """Where its configuration and tokenizer are, downloading them if need be."""
        needed = ("config.json",) if self.family == "images" else _TOKENIZER_FILES
        folder = (
            Path(self.name) if self.is_folder else hub.snapshot(self.name, self.revision, needed)
        )
        if not hub.first_of(needed, folder):
            raise WhytreeError(f"{self.name}: has no tokenizer. Choose a checkpoint that has.")
        return folder

    @cached_property
    def folder(self) -> Path:
        """The same folder, with all the weights."""
        if not (self.is_folder or weight_files(self.description)):
            hub.download_weights(self.name, self.revision)
        if not weight_files(self.description):
            raise WhytreeError(
                f"{self.name}: has no weights (model.safetensors or pytorch_model.bin). "
                "Choose a checkpoint that has."
            )
        return self.description

    @cached_property
    def logit_scale(self) -> float:
        """The factor on cosines that it was trained with, or CLIP's if it has none."""
        return 100.0 if self.family == "images" else math.exp(self.weight("logit_scale").item())

    def config(self, side: Side) -> dict[str, Any]:
        """The configuration of one of its networks."""
        own, key = self.stated, "vision_config" if side == "images" else "text_config"
        if self.family != "images":  # Early CLIP checkpoints have both, and `_dict` counts.
            own = own.get(f"{key}_dict") or own.get(key) or {}
        for_side = _FOR_TEXTS[self.model_type] if side == "texts" else {}
        return {**_BASE, **MODEL_TYPES[self.model_type], **for_side, **own}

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
        download = f"Run: hf download {self.name} --revision {self.revision} --force-download"
        advice = "Copy or save it again." if self.is_folder else download
        return WhytreeError(f"{self.name}: this encoder cannot be loaded ({cause}). {advice}")

    def _files_of(self, side: Side) -> list[Path]:
        """A whole checkpoint comes first, so that downloading one mends a damaged side."""
        if not (self.is_folder or self.family == "images" or weight_files(self.description)):
            alone = self.description / ".whytree" / f"{side}.safetensors"
            if alone.is_file() or hub.download_side(self.name, self.revision, side, alone):
                return [alone]
        return weight_files(self.folder)
