"""The built-in vocabulary: phrases for things that can be seen, in a text file for each subject.

After editing the files, `python -m whytree.concepts.builtin` updates the shipped vectors.
"""

from collections import defaultdict
from itertools import chain
from pathlib import Path

from whytree.concepts.candidates import Candidates
from whytree.concepts.groups import thing_captions
from whytree.concepts.shipped import SHIPPED, ship, text_vectors
from whytree.data.text import read_text
from whytree.encode.encoder import Encoder

_FOLDER = Path(__file__).with_name("vocabulary")
_ABOUT = "# about: "


def builtin_phrases() -> dict[str, list[str]]:
    """Each subject's phrases. A few phrases stand under several subjects."""
    return {
        subject: [line for line in lines if line and not line.startswith("#")]
        for subject, lines in _subject_files().items()
    }


def subject_captions() -> dict[str, list[str]]:
    """Captions of the pictures that each subject covers. The general subjects have none."""
    captions = {
        subject: [line.removeprefix(_ABOUT) for line in lines if line.startswith(_ABOUT)]
        for subject, lines in _subject_files().items()
    }
    return {subject: lines for subject, lines in captions.items() if lines}


def builtin_candidates(encoder: Encoder) -> Candidates:
    """The whole vocabulary. With the default encoder nothing has to be encoded."""
    subjects_of = defaultdict(set)
    for subject, phrases in builtin_phrases().items():
        for phrase in phrases:
            subjects_of[phrase].add(subject)
    captions = subject_captions()
    texts = tuple(subjects_of)
    return Candidates(
        texts,
        text_vectors(texts, encoder),
        subjects={
            phrase: frozenset(subjects)
            for phrase, subjects in subjects_of.items()
            if subjects <= captions.keys()
        },
        subject_prompts={
            subject: text_vectors(lines, encoder) for subject, lines in captions.items()
        },
    )


def shipped_texts() -> set[str]:
    """All that the vocabulary and the naming of nodes would otherwise have to encode."""
    lists = [*builtin_phrases().values(), *subject_captions().values()]
    return set(chain(*lists, thing_captions().values()))


def _subject_files() -> dict[str, list[str]]:
    return {
        path.stem: [line.strip() for line in read_text(path).splitlines()]
        for path in sorted(_FOLDER.glob("*.txt"))
    }


if __name__ == "__main__":
    ship(sorted(shipped_texts()), Encoder())
    print(f"Wrote {SHIPPED}")
