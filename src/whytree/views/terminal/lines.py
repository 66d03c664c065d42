"""Building and printing styled lines."""

import io
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from rich.cells import cell_len
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from whytree.names import displayable

Part: TypeAlias = str | tuple[str, str]

MOST_ROWS = 20
_PRE = '<pre style="line-height: 1.3; overflow-x: auto">{code}</pre>'
_GREY, _RED, _GREEN = (128, 128, 128), (213, 94, 0), (0, 158, 115)
_AMBER, _BLUE = (190, 130, 0), (40, 130, 200)
_NOTEBOOK_COLOURS = TerminalTheme(_GREY, _GREY, [_GREY, _RED, _GREEN, _AMBER, *[_BLUE] * 3, _GREY])


def line(*parts: Part) -> Text:
    """Join text and (text, style) pairs. A control character in a name is shown, not obeyed."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((displayable(text), style) for text, style in pairs))


def padded(text: str, width: int) -> str:
    """Fill up to a width in terminal cells, which wide scripts take two of."""
    return text + " " * (width - cell_len(text))


def table(rows: Sequence[Sequence[str]]) -> list[Text]:
    """Indented rows in aligned columns."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [line("  " + "  ".join(map(padded, row, widths)).rstrip()) for row in rows]


def section(title: str, rows: Sequence[Sequence[str]], left_out: int = 0) -> list[Text]:
    """A table under its title, or nothing if there are no rows."""
    more = [line((f"  … and {left_out:,} more: --json has them all", "dim"))] * (left_out > 0)
    return [line((title, "bold")), *table(rows), *more] if rows else []


def percent(share: float | None, decimals: int = 1) -> str:
    return "not measured" if share is None else f"{share:.{decimals}%}"


def span(interval: Sequence[float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def plain(lines: Iterable[Text]) -> str:
    return "\n".join(text.plain for text in lines)


def as_html(lines: Iterable[Text]) -> str:
    """The same lines for a notebook, in colours that read on light and dark."""
    console = Console(record=True, file=io.StringIO(), force_jupyter=False)
    console.print(Text("\n").join(lines), soft_wrap=True)
    return console.export_html(theme=_NOTEBOOK_COLOURS, inline_styles=True, code_format=_PRE)


def print_lines(lines: Iterable[Text]) -> None:
    """Print to standard output, in colour on a terminal."""
    Console(highlight=False, soft_wrap=True).print(Text("\n").join(lines))
