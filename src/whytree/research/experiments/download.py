"""Downloading a data set, checking and unpacking it, and encoding it for the experiments."""

import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

from whytree.errors import WhytreeError, note
from whytree.files import check_writable
from whytree.research.experiments.catalogue import SHIPPED, RemoteFile, read_catalogue
from whytree.research.experiments.datasets import Splits, encode_splits
from whytree.settings.encoder import EncoderSettings
from whytree.settings.sources import without_credentials

_TAR_ENDINGS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


def download_dataset(
    name: str, folder: Path, encoder: EncoderSettings, catalogue: Path | None = None
) -> Splits:
    """Leave `NAME/`, `NAME-train.npz` and `NAME-test.npz` in `folder`. Whole files are kept."""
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
    """The file, whole and checked."""
    import pooch

    address, path = without_credentials(file.url), folder / file.name
    note(f"Checking {path}." if path.exists() else f"Downloading {address}.")
    pooch.get_logger().setLevel("WARNING")  # It would print the address with any password.
    try:
        pooch.retrieve(file.url, file.checksum, file.name, folder, progressbar=sys.stderr.isatty())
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
