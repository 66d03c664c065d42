"""Every patch token of many pictures, read one picture at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, Self, overload

import numpy as np
from numpy.typing import NDArray

from whytree.arrays import Bools, Floats, Ints

_VALUES_IN_A_BAND = 2**22
_MOST_BYTES_HELD = 2**30


def in_bands(grid: NDArray[Any]) -> list[NDArray[Any]]:
    """Views of a few rows each, so that the work on a huge grid stays small."""
    rows = max(_VALUES_IN_A_BAND // grid[0].size, 1)
    return [grid[top : top + rows] for top in range(0, len(grid), rows)]


class Grid(NamedTuple):
    """One picture's tokens, wherever they are kept."""

    size: tuple[int, int]
    """The upright picture's own width and height. The grid covers all of it evenly."""
    read: Callable[[], NDArray[Any]]
    """Gives (rows, columns, depth), as it is kept."""
    unpack: Callable[[NDArray[Any]], Floats] = np.asarray
    """Turns any rows of that into floats."""


class TokenGrids:
    """A float32 (rows, columns, depth) grid for each picture. Their shapes may differ."""

    def __init__(self, grids: Iterable[Grid]) -> None:
        self._grids = list(grids)

    @classmethod
    def of(cls, grids: Iterable[NDArray[Any]], sizes: Iterable[tuple[int, int]]) -> Self:
        """Grids that are in memory, each with its picture's width and height."""
        readers = (partial(np.asarray, grid, np.float32) for grid in grids)
        return cls(Grid(size, read) for size, read in zip(sizes, readers, strict=True))

    @classmethod
    def joined(cls, parts: Iterable["TokenGrids"]) -> Self:
        """The pictures of each part, one part after another."""
        return cls(grid for part in parts for grid in part._grids)

    @property
    def sizes(self) -> Ints:
        """(pictures, 2): each upright picture's own width and height."""
        return np.array([grid.size for grid in self._grids], dtype=np.int64).reshape(-1, 2)

    def held(self, count: float) -> Self:
        """Read once only, if `count` like the first fit in memory. A search reads each often."""
        if count * self[0].nbytes > _MOST_BYTES_HELD:
            return self
        readers = (cache(partial(self.__getitem__, row)) for row in range(len(self)))
        return type(self)(map(Grid, (grid.size for grid in self._grids), readers))

    def bands(self, picture: int) -> Iterator[Floats]:
        """A grid, a few rows at a time. As floats, the whole of a huge one takes a gigabyte."""
        grid = self._grids[picture]
        return map(grid.unpack, in_bands(grid.read()))

    def __len__(self) -> int:
        return len(self._grids)

    def __iter__(self) -> Iterator[Floats]:
        return (grid.unpack(grid.read()) for grid in self._grids)

    @overload
    def __getitem__(self, rows: int) -> Floats: ...
    @overload
    def __getitem__(self, rows: Ints | Bools | Sequence[int] | slice) -> Self: ...
    def __getitem__(self, rows: int | Ints | Bools | Sequence[int] | slice) -> Floats | Self:
        """One picture's grid, or some of the pictures, still unread."""
        if isinstance(rows, int | np.integer):
            return self._grids[rows].unpack(self._grids[rows].read())
        return type(self)(self._grids[row] for row in np.arange(len(self))[rows])
