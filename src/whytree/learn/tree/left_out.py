"""Telling the user which of the signs that they listed for a class the fit has no use for."""

from collections import defaultdict

from whytree.arrays import Bools
from whytree.concepts.candidates import Candidates
from whytree.errors import note
from whytree.learn.tree.pool import Pool
from whytree.model.model import Model
from whytree.names import folded, listed
from whytree.settings import Settings

_NAMED = 10


def note_what_is_left_out(
    model: Model, candidates: Candidates, pool: Pool, eligible: Bools, settings: Settings
) -> None:
    """One line for each cause. `eligible` is (branches, the pool's concepts)."""
    if not settings.tree.keep_to_classes:
        return
    column_of = {folded(name): column for column, name in enumerate(pool.names)}
    used = [set(map(folded, model.concepts_of(label))) for label in range(len(model.classes))]
    causes = defaultdict(list)
    for text in candidates.texts:
        key = folded(text)
        for label in sorted(candidates.classes.get(text, ())):
            if key in used[label]:
                continue
            (node, branch), column = model.tree.paths[label][-1], column_of.get(key)
            if column is None or not pool.rates[label, column]:
                cause = "the encoder does not see them in that class"
            elif not eligible[model.tree.spans[node].start + branch, column]:
                cause = "they do not stand out in that class, or another sign says the same"
            else:
                cause = "they add too little to the signs that were chosen"
            causes[cause].append(f"{text!r} ({model.classes[label]})")
    for cause, signs in causes.items():
        note(f"Listed signs left out, as {cause}: {listed(signs, _NAMED)}.")
