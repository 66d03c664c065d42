"""What a source of concepts may know about the task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from whytree.arrays import Floats
from whytree.data.examples import Example
from whytree.encode.encoder import Encoder
from whytree.model.sources import Source
from whytree.model.tree import Tree
from whytree.settings import Settings


@dataclass(frozen=True, eq=False)
class SourceContext:
    """The classes and the encoder, and more for the sources that can use it."""

    classes: Sequence[str]
    encoder: Encoder
    settings: Settings
    examples: Sequence[Example] | None = None
    """The training images, for a language model to look at."""
    tree: Callable[[], Tree] | None = None
    """Builds the named tree that tells a language model each class's parents and siblings."""
    centroids: Floats | None = None
    """Each class's mean image vector, which tells WordNet which sense of a name is meant."""
    held: Sequence[Source] = ()
    """The lists that a model kept, or that were given in memory."""
    offline: bool = False
    """Use saved replies only. For settings that come from a model file, not from the user."""
