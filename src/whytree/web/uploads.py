"""Uploaded pictures on their way to the encoder, with a bound on how many may wait for it."""

import asyncio
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from whytree.data.image_set import ImageSet
from whytree.data.images import UnreadableImageError, pixel_count
from whytree.encode.streams import usable_cores
from whytree.errors import quietly
from whytree.names import displayable, printable
from whytree.web.guard import busy

Result = TypeVar("Result")

_MOST_FILES = 64
_MOST_MEGAPIXELS = 110
"""A phone's largest photos have 108. A small PNG file can hold far more, and fill the memory."""

_FILES = {"type": "array", "maxItems": _MOST_FILES, "items": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "required": ["file"], "properties": {"file": _FILES}}
OPENAPI_BODY = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
}
"""The routes read their bodies themselves, so that an overload is refused before the upload."""


class Uploads:
    """Runs work on a request's `file` fields. Its methods belong to the server's event loop."""

    def __init__(self, queue: int) -> None:
        """A request gets 503 while `queue` pictures are already waiting or being encoded."""
        self._queue, self._pictures = queue, 0
        # One more than the cores, so that decoding the next picture leaves none of them idle.
        self._workers = ThreadPoolExecutor(usable_cores() + 1)

    async def answer(self, request: Request, work: Callable[[ImageSet], Result]) -> Result:
        """The files are gone again when this returns. Each picture's id is its file's name."""
        self._check_room()
        with tempfile.TemporaryDirectory(prefix="whytree-") as folder:
            async with request.form(max_files=_MOST_FILES, max_fields=_MOST_FILES) as form:
                files = form.getlist("file")
                uploaded = [one for one in files if isinstance(one, UploadFile)]
                if not files or len(uploaded) < len(files):
                    raise HTTPException(
                        400, "Send each picture's content as a multipart field named `file`."
                    )
                names = await run_in_threadpool(_stored, uploaded, Path(folder))
            # Only now do they take places, so that a slow sender keeps nobody out.
            self._check_room()
            self._pictures += len(names)
            try:
                return await asyncio.wrap_future(self._workers.submit(_run, work, names))
            finally:
                self._pictures -= len(names)

    def _check_room(self) -> None:
        if self._pictures >= self._queue:
            raise busy()


def _stored(files: Sequence[UploadFile], folder: Path) -> dict[Path, str]:
    """Files, since an answer names a file's SHA-256. What is no picture never joins the queue."""
    names = {}
    for number, file in enumerate(files):
        name = printable(file.filename or f"file {number + 1}")
        # A camera's raw file passes for a TIFF, so its ending alone can have it refused.
        ending = re.search(r"\.[A-Za-z0-9]{1,5}\Z", name)
        path = folder / f"{number:03}{ending[0] if ending else ''}"
        with path.open("wb") as stream:
            shutil.copyfileobj(file.file, stream)
        names[path] = name
        with _refusing_unreadable(names):
            if pixel_count(path) > _MOST_MEGAPIXELS * 10**6:
                message = f"has more than {_MOST_MEGAPIXELS} million pixels. Scale it down."
                raise HTTPException(413, f"{displayable(name)}: {message}")
    return names


def _run(work: Callable[[ImageSet], Result], names: Mapping[Path, str]) -> Result:
    with quietly(), _refusing_unreadable(names):
        return work(ImageSet.of_pictures([*names], [*names.values()]))


@contextmanager
def _refusing_unreadable(names: Mapping[Path, str]) -> Iterator[None]:
    """The refusal has the name that the picture's sender knows."""
    try:
        yield
    except UnreadableImageError as error:
        message = str(error)
        for path, name in names.items():
            message = message.replace(str(path), name)
        raise HTTPException(415, displayable(message)) from None
