"""From phrases to the ids that a text network reads."""

import json
import re
import string
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np

from whytree.arrays import Ints
from whytree.encode.checkpoints.checkpoint import Checkpoint

_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)
# Between two letters or digits, but for an apostrophe or the comma in 1,000.
_PARTING = re.compile(
    rf"(?<=[^\W_])(?!'[^\W_]|,\d{{3}}\b)[{re.escape(string.punctuation)}]+(?=[^\W_])"
)
_CLIP_WORDS = r"'s|'t|'re|'ve|'m|'ll|'d|\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"


def canonical(text: str) -> str:
    """The spelling that is encoded: lower case, as both families were trained, and NFC."""
    encodable = text.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", encodable).lower().split())


def parted(text: str) -> str:
    """With a space for punctuation that parts words, for a tokenizer that would drop it."""
    return _PARTING.sub(" ", text)


class Tokenizer:
    """Pads every phrase to the model's full length, with no attention mask.

    SigLIP pools the last position, padding or not, so any other length gives wrong vectors.
    CLIP pools at the end marker and never looks past it.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        folder = checkpoint.description
        self.length: int = checkpoint.config("texts")["max_position_embeddings"]
        with checkpoint.reading():
            if checkpoint.family == "clip":
                self._ids, self._padding = _clip(folder), -1
            else:
                self._ids, self._padding = _siglip(folder, checkpoint.drops_punctuation)

    def __call__(self, text: str) -> Ints:
        *start, end = self._ids(text)
        ids = [*start[: self.length - 1], end]
        return np.array(ids + [self._padding] * (self.length - len(ids)), dtype=np.int64)

    def cuts(self, text: str) -> bool:
        """Whether the end of the text is lost."""
        return len(self._ids(text)) > self.length


def _siglip(folder: Path, drops_punctuation: bool) -> tuple[Callable[[str], list[int]], int]:
    """The first SigLIP has a tokenizer of its own. The second has Gemma's."""
    if drops_punctuation:
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_proto=(folder / "spiece.model").read_bytes())
        end = pieces.piece_to_id("</s>")
        return lambda text: [*pieces.encode(text.translate(_WITHOUT_PUNCTUATION).strip()), end], end
    from tokenizers import Tokenizer

    whole = Tokenizer.from_file(str(folder / "tokenizer.json"))
    whole.no_padding()
    whole.no_truncation()
    padding = json.loads((folder / "tokenizer_config.json").read_bytes())["pad_token"]
    return lambda text: whole.encode(text).ids, whole.get_vocab()[padding]


def _clip(folder: Path) -> Callable[[str], list[int]]:
    from tokenizers import Regex, Tokenizer, models, pre_tokenizers

    if (folder / "tokenizer.json").is_file():
        words = Tokenizer(Tokenizer.from_file(str(folder / "tokenizer.json")).model)
    else:
        files = str(folder / "vocab.json"), str(folder / "merges.txt")
        words = Tokenizer(models.BPE.from_file(*files, end_of_word_suffix="</w>"))
    split = pre_tokenizers.Split(Regex(_CLIP_WORDS), "removed", invert=True)
    words.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(False)])
    start, end = (words.get_vocab()[f"<|{one}oftext|>"] for one in ("start", "end"))
    return lambda text: [start, *words.encode(text).ids, end]
