"""Hugging Face checkpoints: from its cache without any request, else downloaded."""

import fnmatch
import json
from pathlib import Path

from whytree.encode.libraries import first_line, import_hub
from whytree.errors import WhytreeError, note

_SMALL_FILES = ["*.json", "*.model", "merges.txt"]
SAFETENSORS, PICKLED = "model.safetensors", "pytorch_model.bin"


def cached_snapshot(name: str, revision: str | None) -> Path | None:
    """The checkpoint's folder in the hub's cache. Some of its files may be missing."""
    config = import_hub().try_to_load_from_cache(name, "config.json", revision=revision)
    return Path(config).parent if isinstance(config, str) else None


def download_description(name: str, revision: str | None) -> Path:
    """Fetch everything but the weights, which is enough to refuse an unsuitable checkpoint."""
    return _download(name, revision, _SMALL_FILES)


def download_weights(name: str, revision: str) -> None:
    """Fetch the weights in one format: safetensors, unless there are none."""
    note(f"Downloading the encoder {name}. This happens once.")
    formats = ([file, file.replace(".", "-*-of-*.")] for file in (SAFETENSORS, PICKLED))
    _download(name, revision, *formats)


def shards(folder: Path, file: str) -> list[Path]:
    """That file of weights, or the files that it was split into."""
    if (folder / file).is_file():
        return [folder / file]
    index = json.loads((folder / f"{file}.index.json").read_bytes())
    return [folder / Path(shard).name for shard in sorted(set(index["weight_map"].values()))]


def has_weights(folder: Path, file: str) -> bool:
    """Whether the folder holds that file of weights, whole or in all its shards."""
    try:
        return all(path.is_file() for path in shards(folder, file))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _download(name: str, revision: str | None, *choices: list[str]) -> Path:
    """Fetch the files that match the first choice of patterns that any file matches."""
    hub = import_hub()
    try:
        # Asked first because `snapshot_download` hides a failure behind a half-filled cache.
        listed = hub.model_info(name, revision=revision, timeout=15).siblings or ()
        files = [file.rfilename for file in listed]
        offered = (some for some in choices if any(fnmatch.filter(files, one) for one in some))
        patterns = next(offered, choices[0])
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=patterns))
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
