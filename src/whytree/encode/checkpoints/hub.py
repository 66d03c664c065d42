"""Hugging Face checkpoints: from its cache without any request, else downloaded."""

import fnmatch
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeAlias

from whytree.encode.checkpoints.weights import PICKLED, SAFETENSORS
from whytree.encode.libraries import first_line, import_hub
from whytree.encode.streams import with_progress
from whytree.errors import WhytreeError, note
from whytree.files import replacing

Side: TypeAlias = Literal["images", "texts"]
"""One of an encoder's two networks."""

_SMALL_FILES = ["*.json", "*.model", "merges.txt"]
_PIECE = 10**6
_OTHER_SIDE = {"images": ("text_",), "texts": ("vision_", "visual_")}


def first_of(names: tuple[str, ...], folder: Path) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def snapshot(name: str, revision: str | None, needed: tuple[str, ...]) -> Path:
    """The checkpoint's folder in the hub's cache.

    Unless it holds one of the `needed` files, all but the weights are fetched, which is enough to
    refuse an unsuitable checkpoint.
    """
    config = import_hub().try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config, str) and first_of(needed, Path(config).parent):
        return Path(config).parent
    return _download(name, revision, _SMALL_FILES)


def download_weights(name: str, revision: str) -> None:
    """Fetch the weights in one format: safetensors, unless there are none."""
    note(f"Downloading the encoder {name}. This happens once.")
    formats = ([file, file.replace(".", "-*-of-*.")] for file in (SAFETENSORS, PICKLED))
    _download(name, revision, *formats)


def download_side(name: str, revision: str, side: Side, path: Path) -> bool:
    """Fetch one network's weights alone, unless the hub cannot give a part of one file of them.

    Built-in words need no text network, which is over half of the default encoder.
    """
    with _asking_the_hub(name, revision):
        try:
            length = int.from_bytes(b"".join(_byte_range(name, revision, 0, 8)), "little")
        except LookupError:
            return False
        note(f"Downloading the network for {side} of the encoder {name}. This happens once.")
        header = json.loads(b"".join(_byte_range(name, revision, 8, 8 + length)))
        header.pop("__metadata__", None)
        kept = {key: one for key, one in header.items() if not key.startswith(_OTHER_SIDE[side])}
        runs, size = list[tuple[int, int]](), 0
        for one in sorted(kept.values(), key=lambda one: one["data_offsets"]):
            start, end = (8 + length + at for at in one["data_offsets"])
            runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
            one["data_offsets"] = size, (size := size + end - start)
        text = json.dumps(kept).encode()
        text += b" " * (-len(text) % 64)  # So that the weights can be mapped where they lie.
        pieces = (piece for run in runs for piece in _byte_range(name, revision, *run))
        count = sum(len(range(*run, _PIECE)) for run in runs)
        with replacing(path) as draft, draft.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            file.writelines(with_progress("Downloading megabytes", pieces, count))
    return True


def _download(name: str, revision: str | None, *choices: list[str]) -> Path:
    """Fetch the files that match the first choice of patterns that any file matches."""
    hub = import_hub()
    with _asking_the_hub(name, revision):
        # Asked first because `snapshot_download` hides a failure behind a half-filled cache.
        listed = hub.model_info(name, revision=revision, timeout=15).siblings or ()
        files = [file.rfilename for file in listed]
        offered = (some for some in choices if any(fnmatch.filter(files, one) for one in some))
        patterns = next(offered, choices[0])
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=patterns))


def _byte_range(name: str, revision: str, start: int, end: int) -> Iterator[bytes]:
    hub = import_hub()
    headers = hub.utils.build_hf_headers(headers={"Range": f"bytes={start}-{end - 1}"})
    url, timeout = (
        hub.hf_hub_url(name, SAFETENSORS, revision=revision),
        hub.constants.HF_HUB_DOWNLOAD_TIMEOUT,
    )
    with hub.get_session().stream("GET", url, headers=headers, timeout=timeout) as response:
        if response.status_code != 206:
            raise LookupError(f"status {response.status_code}")
        for piece in response.iter_bytes(_PIECE):
            start += len(piece)
            yield piece
    if start != end:
        raise EOFError("the download was cut short")


@contextmanager
def _asking_the_hub(name: str, revision: str | None) -> Iterator[None]:
    hub = import_hub()
    try:
        yield
    except WhytreeError:
        raise
    except (hub.errors.RepositoryNotFoundError, hub.errors.RevisionNotFoundError) as error:
        at = f" at revision {revision}" if revision else ""
        raise WhytreeError(
            f"{name}: there is no such folder, and no such encoder{at} that you may read on the "
            "Hugging Face hub. Check the name, or log in with: hf auth login"
        ) from error
    except Exception as error:  # The hub lets its HTTP library's errors through as they are.
        command = f"hf download {name}" + (f" --revision {revision}" if revision else "")
        raise WhytreeError(
            f"The encoder {name} is not on this machine and could not be downloaded "
            f"({first_line(error)}). Run `{command} --cache-dir hub` where there is a network, "
            f"and copy all that is in `hub` into {hub.constants.HF_HUB_CACHE}."
        ) from error
