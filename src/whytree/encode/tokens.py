"""From phrases to the tokens that a text tower reads."""

import unicodedata

import numpy as np

from whytree.arrays import Ints
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.libraries import first_line, quiet_transformers


def canonical(text: str) -> str:
    """The spelling that is encoded: lower case, as both families were trained, and NFC."""
    encodable = text.encode(errors="replace").decode()
    return " ".join(unicodedata.normalize("NFC", encodable).lower().split())


class Tokenizer:
    """Pads every phrase to the model's full length, with no attention mask.

    SigLIP pools the last position, padding or not, so any other length gives wrong vectors.
    CLIP pools at the end marker and never looks past it.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        folder = checkpoint.folder
        safely = {"trust_remote_code": False, "local_files_only": True}
        try:
            with quiet_transformers() as transformers:
                self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safely)
                config = transformers.AutoConfig.from_pretrained(folder, **safely)
        except Exception as error:  # Each kind of tokenizer has errors of its own.
            raise checkpoint.damaged(first_line(error)) from error
        self.length: int = config.text_config.max_position_embeddings

    def __call__(self, text: str) -> Ints:
        tokens = self._tokenizer(
            text, padding="max_length", max_length=self.length, truncation=True, verbose=False
        )
        return np.array(tokens["input_ids"], dtype=np.int64)

    def cuts(self, text: str) -> bool:
        """Whether the end of the text is lost."""
        return len(self._tokenizer(text, verbose=False)["input_ids"]) > self.length
