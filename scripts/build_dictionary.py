"""Draw the words of the random phrases from WordNet 3.0.

    python scripts/build_dictionary.py /usr/share/wordnet
    python scripts/build_vectors.py random

The second command then updates the shipped vectors.
"""

import hashlib
import re
import sys
import textwrap
from pathlib import Path

TARGET = Path(__file__).parents[1] / "src" / "whytree" / "concepts" / "dictionary.txt"
COUNT = 20_000
WORD = re.compile(r"[a-z]{3,12}")
# The usage domains of disparagement, ethnic slurs and obscenity, or a definition that says so.
OFFENSIVE = re.compile(
    r";u (06717170|06718862|07124340)|offensive|derogatory|vulgar|obscene|sexual"
)


def plain_words(folder: Path) -> set[str]:
    """Single words that are no proper names and have no offensive sense."""
    words, offensive = set(), set()
    for part in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                fields = line.split()
                lemmas = fields[4 : 4 + 2 * int(fields[3], 16) : 2]
                (offensive if OFFENSIVE.search(line) else words).update(lemmas)
    return {word for word in words - offensive if WORD.fullmatch(word)}


def licence(folder: Path) -> list[str]:
    """The notice at the head of each of WordNet's files, which must go with any copy."""
    lines = (folder / "data.adv").read_text().splitlines()
    return [line.strip().partition(" ")[2] for line in lines if line.startswith(" ")]


def main(folder: Path) -> None:
    shuffled = sorted(plain_words(folder), key=lambda word: hashlib.sha256(word.encode()).digest())
    header = [f"{COUNT:,} words drawn from WordNet by scripts/build_dictionary.py.", ""]
    lines = [f"# {line}".rstrip() for line in [*header, *licence(folder)]]
    lines += textwrap.wrap(" ".join(sorted(shuffled[:COUNT])), 100)
    TARGET.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
