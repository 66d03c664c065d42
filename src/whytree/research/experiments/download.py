"""Downloading a data set, checking and unpacking it, and encoding it for the experiments."""

import http.client
import shutil
import tarfile
import tempfile
import urllib.error
import urllib.request
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from whytree.errors import WhytreeError, note
from whytree.files import check_writable
from whytree.progress import progress
from whytree.research.experiments.catalogue import SHIPPED, RemoteFile, read_catalogue
from whytree.research.experiments.datasets import Splits, encode_splits
from whytree.settings.encoder import EncoderSettings
from whytree.settings.sources import without_credentials

_MEBIBYTE = 2**20
_SECONDS_OF_SILENCE = 60
_TAR_ENDINGS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def download_dataset(
    name: str, folder: Path, encoder: EncoderSettings, catalogue: Path | None = None
) -> Splits:
    """Leave `NAME/`, `NAME-train.npz` and `NAME-test.npz` in `folder`. A rerun resumes."""
    known = read_catalogue(catalogue or SHIPPED)
    if not known.get(name):
        names = ", ".join(filter(known.get, known))
        raise WhytreeError(f"There is no data set {name!r} to download. Choose from: {names}.")
    splits, images = Splits.named(name, folder), folder / name
    for path in (splits.train, splits.test):
        check_writable(path, kind="embedding file")
    if images.exists():
        note(f"Using {images}, which is there already. Delete it to unpack the data set afresh.")
    else:
        _unpack([_fetched(file, folder / "downloads" / name) for file in known[name]], images)
    encode_splits(images, splits, encoder)
    return splits


def _fetched(file: RemoteFile, folder: Path) -> Path:
    """The file, whole and checked. Until then its name ends in `.part`."""
    path, part = folder / file.name, folder / f"{file.name}.part"
    if file.matches(path):
        return path
    if path.exists():
        raise WhytreeError(f"{path}: does not have the published checksum. Delete it, and rerun.")
    address = without_credentials(file.url)
    if not file.matches(part):
        folder.mkdir(parents=True, exist_ok=True)
        note(f"Downloading {address}.")
        try:
            _receive(file.url, part)
        except (OSError, ValueError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError):
                error.close()
            cause = error.reason if type(error) is urllib.error.URLError else error
            raise WhytreeError(
                f"{address}: the download failed ({cause}). Run the command again to resume, "
                f"or get the file another way and save it as {path}."
            ) from None
        if not file.matches(part):
            part.unlink()
            raise WhytreeError(
                f"{address}: the file does not have the published checksum, so it was deleted. "
                f"Run the command again, or get the file another way and save it as {path}."
            )
    return part.replace(path)


def _receive(url: str, part: Path) -> None:
    """Add the rest to what an earlier run received, if the server can start in the middle."""
    have = part.stat().st_size if part.exists() else 0
    headers = {"User-Agent": "whytree"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        request = urllib.request.Request(url, headers=headers)
        response = urllib.request.urlopen(request, timeout=_SECONDS_OF_SILENCE)
    except urllib.error.HTTPError as error:
        if have and error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            error.close()
            part.unlink()  # It is as long as the whole file, and yet wrong.
            return _receive(url, part)
        raise
    mode = "ab" if response.status == http.HTTPStatus.PARTIAL_CONTENT else "wb"
    total = response.length and -(-response.length // _MEBIBYTE)
    with response, part.open(mode) as stream, progress("Downloading (MiB)", total) as advance:
        while block := response.read(_MEBIBYTE):
            stream.write(block)
            advance(1)
        if response.length:
            raise ConnectionError("the connection was closed early")
    return None


def _unpack(files: Sequence[Path], target: Path) -> None:
    """Unpack the archives and copy the other files. The folder appears only once it is whole."""
    note(f"Unpacking into {target}.")
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as temporary:
        (draft := Path(temporary, target.name)).mkdir()
        for file in files:
            try:
                _unpack_file(file, draft)
            except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
                raise WhytreeError(
                    f"{file}: cannot be unpacked ({error}). Check its address in the catalogue."
                ) from None
        draft.rename(target)


def _unpack_file(file: Path, folder: Path) -> None:
    if file.name.lower().endswith(".zip"):
        with zipfile.ZipFile(file) as zipped:
            zipped.extractall(folder)
    elif file.name.lower().endswith(_TAR_ENDINGS):
        if not hasattr(tarfile, "data_filter"):
            raise WhytreeError(f"{file}: unpacking it safely needs Python 3.11.4. Upgrade Python.")
        with tarfile.open(file) as archive:
            archive.extractall(folder, filter="data")
    else:
        shutil.copyfile(file, folder / file.name)
