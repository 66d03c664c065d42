"""What every pass over a picture provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from whytree.data.cache import VectorCache
from whytree.data.images import ImageSource, UnreadableImageError
from whytree.data.preparation import Preparation
from whytree.encode.checkpoints.checkpoint import Checkpoint
from whytree.encode.networks.graph import Tensor
from whytree.encode.runtimes.network import Outputs
from whytree.encode.runtimes.runner import Runner
from whytree.encode.streams import threaded_map, usable_cores

Computed: TypeAlias = Iterator[Outputs | UnreadableImageError]
"""For each picture in turn, its features as they are kept, or why it has none."""
Result = TypeVar("Result")


@dataclass
class Pass(ABC):
    """The features that one reading of a picture gives, through one network at most."""

    names: tuple[str, ...]
    runner: Runner
    preparation: Preparation

    @property
    def checkpoint(self) -> Checkpoint:
        return self.runner.checkpoint

    @abstractmethod
    def read(self, source: ImageSource) -> Any:
        """Decode a picture, as `compute` does first."""

    @abstractmethod
    def compute(self, sources: Iterable[ImageSource]) -> Computed:
        """It decodes the next pictures while the network runs."""

    @abstractmethod
    def cache(self, name: str) -> VectorCache:
        """Where one of its features is kept."""

    @abstractmethod
    def stacked(self, name: str, kept: Sequence[Any]) -> Any:
        """From what the cache holds of some pictures to their value in `Features`."""

    @abstractmethod
    def to_onnx(self, pixels: Tensor) -> None:
        """Give the input's graph an output for each feature, rounded as the cache rounds it."""

    def _cache_file(self, kind: str, recipe: str | None) -> Path | None:
        return self.runner.cache_file(
            kind,
            name=None,
            preprocessing=self.checkpoint.preprocessing.describe(),
            calibration=self.runner.runtime.calibration,
            preparation=1,  # A later one changes the keys of the pictures that it affects.
            **({"recipe": recipe} if recipe else {}),
        )


def read_each(
    read: Callable[[ImageSource], Result], sources: Iterable[ImageSource], *, ahead: bool = True
) -> Iterator[Result | UnreadableImageError]:
    """Like `map`, on every core if `ahead`. An unreadable picture's error takes its place."""

    def or_failure(source: ImageSource) -> Result | UnreadableImageError:
        try:
            return read(source)
        except UnreadableImageError as error:
            # A new one, as the traceback of the old would keep the half-decoded picture alive.
            return UnreadableImageError(str(error))

    return threaded_map(or_failure, sources, usable_cores()) if ahead else map(or_failure, sources)
