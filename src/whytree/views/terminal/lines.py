"""Building and printing styled lines."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

Part: TypeAlias = str | tuple[str, str]


def line(*parts: Part) -> Text:
    """Join text and (text, style) pairs. A control character in a name is shown, not obeyed."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((_printable(text), style) for text, style in pairs))


def padded(text: str, width: int) -> str:
    """Fill up to a width in terminal cells, which wide scripts take two of."""
    return text + " " * (width - cell_len(text))


def table(rows: Sequence[Sequence[str]]) -> list[Text]:
    """Indented rows in aligned columns."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [line("  " + "  ".join(map(padded, row, widths)).rstrip()) for row in rows]


def percent(share: float | None, decimals: int = 1) -> str:
    return "not measured" if share is None else f"{share:.{decimals}%}"


def chance(probability: float) -> str:
    """A probability that never rounds to certainty."""
    return ">99%" if probability > 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"


def plain(lines: Iterable[Text]) -> str:
    return "\n".join(text.plain for text in lines)


def print_lines(lines: Iterable[Text]) -> None:
    """Print to standard output, in colour on a terminal."""
    Console(highlight=False, soft_wrap=True).print(Text("\n").join(lines))


def _printable(text: str) -> str:
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)
