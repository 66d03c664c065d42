"""Which images are for training, going by the names that people give to splits."""

import re
from collections.abc import Sequence

from whytree.names import folded

SPLITS = ("train", "val", "test")
"""A fit learns from the first two. Any other split keeps its own name, and is never learned."""

_TEST = r"(test(ing)?|eval(uation)?|h[eo]ld[-_ ]?out)"
_SET = r"([-_ ]?(set|data|images))?"
_PREFIX = r"((?!(no|not|non)[-_ ])\w+[-_ ])?"
# The first match counts, so `test_dev` is for testing.
_NAMES = {
    "test": rf"(.*[\W_])?{_TEST}{_SET}([\W_\d].*)?",
    "train": rf"{_PREFIX}train(ing)?([-_ ]?val)?{_SET}[-_ ]?\d*",
    "val": rf"{_PREFIX}(val|valid|validation|dev){_SET}[-_ ]?\d*",
}


def split_named(name: str) -> str | None:
    """Return the split that a name such as `Training_set`, `valid` or `Test 2` stands for."""
    name = folded(name)
    return next((split for split, names in _NAMES.items() if re.fullmatch(names, name)), None)


def splits_named(names: Sequence[str]) -> tuple[str, ...]:
    """Return each image's split, given what a whole data set calls them.

    Images in no split are for training only if no others are. Beside a plain `test`, one such as
    `test_ood` stays apart, as the two together would measure neither.
    """
    splits = {name: split_named(name) or name for name in set(names)}
    if tests := {name for name in splits if re.fullmatch(_TEST + _SET, name.casefold())}:
        tests = {name for name in tests if name.casefold().startswith("test")} or tests
        splits |= {name: name for name in splits.keys() - tests if splits[name] == "test"}
    splits[""] = "unassigned" if "train" in splits.values() else "train"
    return tuple(splits[name] for name in names)


def split_of_row(own: str, of_file: str) -> str:
    """A row may take itself out of training, but not out of a file of test images."""
    return own if own and split_named(own) != "train" else of_file or own
