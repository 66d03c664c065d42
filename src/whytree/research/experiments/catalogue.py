"""The catalogue of data sets that can be downloaded: addresses and checksums."""

from pathlib import Path, PurePosixPath
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from whytree.data.documents import read_document
from whytree.errors import WhytreeError
from whytree.research.experiments.file import FileName
from whytree.settings.base import Group
from whytree.settings.sources import is_web_address

SHIPPED = Path(__file__).with_name("downloads.yaml")


class RemoteFile(Group):
    url: str
    md5: str | None = Field(None, pattern="^[0-9a-fA-F]{32}$")
    sha256: str | None = Field(None, pattern="^[0-9a-fA-F]{64}$")

    @property
    def name(self) -> str:
        return PurePosixPath(urlsplit(self.url).path.replace("\\", "/")).name

    @property
    def checksum(self) -> str:
        return f"sha256:{self.sha256}" if self.sha256 else f"md5:{self.md5}"

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not is_web_address(self.url) or not self.name.strip("."):
            raise ValueError("its url must be the http or https address of a file")
        if not (self.md5 or self.sha256):
            raise ValueError("it needs a sha256 or an md5")
        return self


def read_catalogue(path: Path = SHIPPED) -> dict[str, list[RemoteFile]]:
    """The files of each data set."""
    try:
        return TypeAdapter(dict[FileName, list[RemoteFile]]).validate_python(read_document(path))
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in problem["loc"] if isinstance(part, str))
        raise WhytreeError(
            f"{path}: {place}{problem['msg'].removeprefix('Value error, ')}. "
            "Write each data set as `NAME: [{url: ADDRESS, sha256: CHECKSUM}]`."
        ) from None
