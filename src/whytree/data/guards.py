"""Refuse a file that is damaged, or that would unpack to too much."""

from collections.abc import Iterator
from contextlib import contextmanager

from whytree.errors import WhytreeError
from whytree.files import PathLike

# Photos and vectors hardly compress, so only a small file may swell by more than this.
_MOST_EXPANSION = 100


@contextmanager
def refusing_damage(path: PathLike, kind: str, advice: str = "Copy it again") -> Iterator[None]:
    """Whatever goes wrong within the block is the file's fault, and is said in one line.

    Damage raises nearly anything in a library, and a panic in Rust is no `Exception`.
    """
    try:
        yield
    except (WhytreeError, Warning, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        file = error.filename or path
        raise WhytreeError(f"Cannot read {file}: {error.strerror}. Check the path.") from None
    except BaseException as error:
        detail = f"no entry {error}" if isinstance(error, KeyError) else str(error)
        detail = " ".join(detail.split())[:150] or type(error).__name__
        raise WhytreeError(f"{path} is damaged or not {kind} ({detail}). {advice}.") from None


def check_unpacked_size(path: PathLike, size: int, packed: int, small: int, most: int) -> None:
    """Any file may unpack to `small` bytes, and none to more than `most`."""
    if size > (allowed := min(max(small, _MOST_EXPANSION * packed), most)):
        raise WhytreeError(
            f"{path} would unpack to {size >> 20:,} MiB, past the limit of {allowed >> 20:,} MiB "
            "for a file of its size. Unpack it yourself, or split it."
        )
