"""A data set as the two embedding files that all its runs share: found, encoded or downloaded."""

import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Self, TypeAlias
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from whytree.data.documents import read_document
from whytree.data.embeddings import write_image_embeddings
from whytree.data.reading import read_images
from whytree.encode.embed import encode_in_batches
from whytree.encode.encoder import Encoder
from whytree.errors import WhytreeError, note
from whytree.files import check_writable
from whytree.research.experiments.file import FileName, Spec, validated
from whytree.settings.encoder import EncoderSettings
from whytree.settings.sources import is_web_address, without_credentials

Splits: TypeAlias = tuple[Path, Path]
"""The training file and the test file."""

_CATALOGUE = Path(__file__).with_name("downloads.yaml")
_SAMPLE = Path(__file__).parents[2] / "sample"
_DAMAGED = (shutil.ReadError, tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError)


class MissingInputError(WhytreeError):
    """A data set or file is not there, so the runs that need it are skipped."""


class RemoteFile(Spec):
    """An entry of the catalogue."""

    url: str
    md5: str | None = Field(None, pattern="^[0-9a-fA-F]{32}$")
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")

    @property
    def name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path.replace("\\", "/")).name

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not is_web_address(self.url) or not self.name.strip("."):
            raise ValueError("its url must be the http or https address of a file")
        if not (self.md5 or self.sha256):
            raise ValueError("it needs a sha256 or an md5")
        return self


def find_splits(
    name: str, pattern: str, data: Path, cache: Path, encoder: EncoderSettings
) -> Splits:
    """`NAME-train.npz` and `NAME-test.npz`, or else the images at `NAME` or `pattern`, encoded."""
    if all(map(Path.is_file, splits := _splits(name, data))):
        return splits
    others = sorted(path for path in data.iterdir() if pattern and path.match(pattern))
    bundled = [_SAMPLE] if name == _SAMPLE.name else []
    for place in filter(Path.exists, (data / name, data / f"{name}.csv", *others, *bundled)):
        return _encoded(place, _splits(name, cache), encoder)
    is_offered = name in read_document(_CATALOGUE)
    advice = f"; `whytree download {name} -o FOLDER` gets it" if is_offered else ""
    raise MissingInputError(
        f"there is no {name}-train.npz with {name}-test.npz, and no {name}/{advice}"
    )


def download_dataset(
    name: str, folder: Path, encoder: EncoderSettings, catalogue: Path | None
) -> Splits:
    """Leave `NAME/`, `NAME-train.npz` and `NAME-test.npz` in `folder`. Whole files are kept."""
    path, advice = catalogue or _CATALOGUE, " Write `NAME: [{url: ADDRESS, sha256: CHECKSUM}]`."
    known = validated(dict[FileName, list[RemoteFile]], read_document(path), path, advice)
    if not known.get(name):
        names = ", ".join(filter(known.get, known))
        raise WhytreeError(f"There is no data set {name!r} to download. Choose from: {names}.")
    for split in _splits(name, folder):
        check_writable(split, kind="embedding file")
    if (images := folder / name).exists():
        note(f"Using {images}, which is there already. Delete it to unpack the data set afresh.")
    else:
        _unpack([_fetched(file, folder / "downloads" / name) for file in known[name]], images)
    return _encoded(images, _splits(name, folder), encoder)


def _splits(name: str, folder: Path) -> Splits:
    return folder / f"{name}-train.npz", folder / f"{name}-test.npz"


def _encoded(place: Path, splits: Splits, encoder: EncoderSettings) -> Splits:
    """The encoder's own cache makes this quick the second time, and notices changed images."""
    images = read_images(place, training=True)
    # `val` stands in for a missing `test`, and otherwise trains.
    tested = "test" if "test" in images.splits else "val"
    if tested not in images.splits:
        raise MissingInputError(f"{place.name} has no test split")
    train = images.split("train", "val") if tested == "test" else images.split("train")
    loaded = Encoder(encoder).ranged_on(train.sources or ())
    for path, own in zip(splits, (train, images.split(tested)), strict=True):
        whole = replace(own, splits=("train",) * len(own))  # The file's name tells its split.
        write_image_embeddings(path, encode_in_batches(loaded, whole))
    return splits


def _fetched(file: RemoteFile, folder: Path) -> Path:
    """The file, whole and checked."""
    import pooch

    address, path = without_credentials(file.url), folder / file.name
    checksum = f"sha256:{file.sha256}" if file.sha256 else f"md5:{file.md5}"
    note(f"Checking {path}." if path.exists() else f"Downloading {address}.")
    pooch.get_logger().setLevel("WARNING")  # It would print the address with any password.
    try:
        pooch.retrieve(file.url, checksum, file.name, folder, progressbar=sys.stderr.isatty())
    except OSError as error:
        response = getattr(error, "response", None)
        cause = error.strerror or getattr(response, "status_code", type(error).__name__)
        problem = f"the download failed ({cause})"
    except ValueError:
        problem = "the file does not have the published checksum, so it was deleted"
    else:
        return path
    raise WhytreeError(
        f"{address}: {problem}. Run the command again, or get the file another way and save it "
        f"as {path}."
    )


def _unpack(files: Sequence[Path], target: Path) -> None:
    """Unpack the archives and copy the other files. The folder appears only once it is whole."""
    note(f"Unpacking into {target}.")
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as temporary:
        (draft := Path(temporary, target.name)).mkdir()
        for file in files:
            try:
                _unpack_file(file, draft)
            except _DAMAGED as error:
                raise WhytreeError(
                    f"{file}: cannot be unpacked ({error}). Check its address in the catalogue."
                ) from None
        draft.rename(target)


def _unpack_file(file: Path, folder: Path) -> None:
    if file.name.lower().endswith(".zip"):
        with zipfile.ZipFile(file) as zipped:
            zipped.extractall(folder)
    elif file.name.lower().endswith((".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")):
        if not hasattr(tarfile, "data_filter"):
            raise WhytreeError(f"{file}: unpacking it safely needs Python 3.11.4. Upgrade Python.")
        shutil.unpack_archive(file, folder, "tar", filter="data")
    else:
        shutil.copyfile(file, folder / file.name)
