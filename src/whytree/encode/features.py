"""The features that a concept may ask for by name, and how each is kept."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Floats, unit_rows
from whytree.data.features import EMBEDDING, PATCHES, REGIONS, TOKENS
from whytree.data.grids import Grid, TokenGrids
from whytree.encode.cache import VectorCache
from whytree.encode.checkpoint import Checkpoint
from whytree.encode.colour import colour_grids
from whytree.encode.patches import GRID, PATCH_RECIPE, pack, unpack
from whytree.encode.regions import pack_regions, unpack_regions
from whytree.encode.tiles import Tokens, codes_of, picture_size, values_of
from whytree.errors import WhytreeError
from whytree.model.subject import COLOURS

_SPOOLED_IN_MEMORY = 2**24


class GridCache(VectorCache):
    """Hands out grids unread. Those that it cannot keep go to a file that vanishes with them."""

    def get(self, keys: Iterable[str]) -> dict[str, Any]:
        read = super().get
        return {
            key: Grid(picture_size(packed), partial(self._read, key), values_of)
            for key in set(keys)
            for packed in read([key]).values()
        }

    def keep(self, vectors: Mapping[str, NDArray[Any]]) -> Mapping[str, Any]:
        is_saved = self.put(vectors)
        return {
            key: Grid(
                picture_size(one),
                partial(self._read, key) if is_saved else self._spool(one),
                values_of,
            )
            for key, one in vectors.items()
        }

    def _read(self, key: str) -> NDArray[np.uint8]:
        if key not in (found := super().get([key])):
            raise WhytreeError(
                f"{self._path}: was changed or locked during this run. Run it again."
            )
        return codes_of(found[key])

    @cached_property
    def _file(self) -> tuple[IO[bytes], threading.Lock]:
        file = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file, threading.Lock()

    def _spool(self, packed: NDArray[Any]) -> Callable[[], NDArray[np.uint8]]:
        file, lock = self._file
        with lock:
            start = file.seek(0, 2)
            return partial(self._read_spooled, start, file.write(packed.data))

    def _read_spooled(self, start: int, length: int) -> NDArray[np.uint8]:
        file, lock = self._file
        with lock:
            file.seek(start)
            data = file.read(length)
        return codes_of(np.frombuffer(data, np.uint8))


class Feature(NamedTuple):
    pack: Callable[[Any], Any]
    """From what the network gives for one picture to what is kept."""
    stack: Callable[[Sequence[Any], Checkpoint], Any]
    """From what was kept of some pictures to the value in `Features`."""
    file: str
    """What its cache is called."""
    dtype: str = "<f4"
    recipe: str | None = None
    cache: type[VectorCache] = VectorCache


def _vectors(kept: Sequence[Floats], checkpoint: Checkpoint) -> Floats:
    return np.array(kept, dtype=np.float32).reshape(-1, checkpoint.width)


def _patches(kept: Sequence[NDArray[Any]], checkpoint: Checkpoint) -> NDArray[np.float16]:
    depth = 2 * checkpoint.token_width
    form = np.dtype((np.float16, (GRID, GRID, depth)))
    return np.fromiter((unpack(one, depth) for one in kept), form, len(kept))


def _regions(kept: Sequence[NDArray[Any]], checkpoint: Checkpoint) -> Floats:
    grid = (side // checkpoint.patch_size for side in checkpoint.preprocessing.shape[1:])
    return unpack_regions(np.array(kept, np.int8).reshape(-1, *grid, checkpoint.width))


_FEATURES = {
    EMBEDDING: Feature(unit_rows, _vectors, "images"),
    PATCHES: Feature(pack, _patches, "patches", "u1", PATCH_RECIPE),
    REGIONS: Feature(pack_regions, _regions, "regions", "i1"),
    TOKENS: Feature(np.asarray, lambda kept, _: TokenGrids(kept), "tokens", "u1", None, GridCache),
    COLOURS: Feature(np.asarray, lambda kept, _: colour_grids(kept), "colours", "u1"),
}


def feature(name: str) -> Feature:
    if name.startswith(COLOURS):
        return _FEATURES[COLOURS]
    return _FEATURES[TOKENS if tokens_of(name) else name]


def tokens_of(name: str) -> Tokens | None:
    """None for a feature of the whole picture. An unknown name is refused."""
    is_whole = name in (EMBEDDING, PATCHES, REGIONS)
    return None if is_whole else Tokens.named(name.removeprefix(COLOURS))


def passes(names: Iterable[str]) -> list[tuple[str, ...]]:
    """The names by the network that gives them: those of the whole picture share one."""
    asked = sorted(set(names))
    whole = tuple(name for name in asked if not tokens_of(name))
    return [whole] * bool(whole) + [(name,) for name in asked if name not in whole]
