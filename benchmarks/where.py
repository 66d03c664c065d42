"""Whether heat maps point to the right place, and what they cost.

    python benchmarks/where.py MODEL DATA

Photos of four classes from DATA are pasted into a collage. A trial is a main reason of one photo,
explained alone, that the model finds in none of the other three. It is a hit if that photo's
quarter of the collage's map is the hottest. Chance is one in four.
"""

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from whytree.api.fitted import FittedModel
from whytree.arrays import Floats
from whytree.data.examples import Example
from whytree.data.images import prepare_image
from whytree.data.reading import iter_inputs
from whytree.encode.embed import embed_examples
from whytree.model.kinds.base import SEEN_ABOVE
from whytree.settings import Settings
from whytree.settings.encoder import EncoderSettings
from whytree.workflows.where import maps_of_image

SIDE = 224


def fours(examples: list[Example], count: int, seed: int) -> Iterator[list[Example]]:
    random, by_class = np.random.default_rng(seed), defaultdict(list)
    for example in examples:
        by_class[example.label].append(example)
    for _ in range(count):
        classes = random.choice(sorted(by_class), 4, replace=False)
        yield [by_class[name][random.integers(len(by_class[name]))] for name in classes]


def collage_of(four: list[Example]) -> Image.Image:
    collage = Image.new("RGB", (2 * SIDE, 2 * SIDE))
    for (top, left), example in zip(itertools.product((0, SIDE), repeat=2), four, strict=True):
        collage.paste(prepare_image(example.source).resize((SIDE, SIDE)), (left, top))
    return collage


def own_reasons(fitted: FittedModel, four: list[Example]) -> dict[str, int]:
    """The main reasons that only one of the photos has, each with that photo's place."""
    bank = fitted.model.bank
    images = embed_examples(fitted.inputs.encoder, four, patches=bank.reads_patches)
    scores, own = bank.scores(images.features), {}
    for place, explanation in enumerate(fitted.explain(images)):
        for reason in explanation.main_reasons():
            column = scores[:, bank.column_of[reason.concept]]
            # A phrase is never simply absent, so the others must resemble it at most half as much.
            limit = column[place] / 2 if reason.basis == "phrase" else SEEN_ABOVE
            if np.delete(column, place).max() < limit:
                own[reason.concept] = place
    return own


def hottest_quarter(heat: Floats) -> int:
    even = heat.repeat(2, axis=0).repeat(2, axis=1)
    return int(even.reshape(2, len(heat), 2, -1).sum(axis=(1, 3)).argmax())


def hits_by_basis(fitted: FittedModel, groups: Iterator[list[Example]]) -> dict[str, list[bool]]:
    model, encoder, hits = fitted.model, fitted.inputs.encoder, defaultdict(list)
    for four in groups:
        own, collage = own_reasons(fitted, four), collage_of(four)
        features = embed_examples(
            encoder, [Example("", collage)], regions=True, patches=bool(model.bank.needs)
        ).features
        for concept, heat in maps_of_image(model, encoder, collage, features, own).items():
            hits[model.bank.block_of[concept].basis].append(hottest_quarter(heat) == own[concept])
    return hits


def cost(path: Path, photos: list[Example], rounds: int = 3) -> float:
    """The CPU time of explaining with heat maps, over that of encoding alone."""
    fitted = FittedModel.open(path, Settings(encoder=EncoderSettings(cache=False)))
    runs = {
        "maps": lambda: list(fitted.explain(photos, where=True)),
        "encoding": lambda: embed_examples(fitted.inputs.encoder, photos),
    }
    best = dict.fromkeys(runs, np.inf)
    for _, (name, run) in itertools.product(range(rounds), runs.items()):
        start = time.process_time()
        run()
        best[name] = min(best[name], time.process_time() - start)
    return best["maps"] / best["encoding"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("data", type=Path, help="a folder per class, of at least four classes")
    parser.add_argument("--collages", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    examples = [one for one in iter_inputs([options.data]) if one.label]
    groups = fours(examples, options.collages, options.seed)
    print("| Basis | Trials | Right quarter |\n|---|--:|--:|")
    for basis, hits in hits_by_basis(FittedModel.open(options.model), groups).items():
        print(f"| `{basis}` | {len(hits)} | {np.mean(hits):.1%} |")
    ratio = cost(options.model, examples[:6])
    print(f"\nExplaining with heat maps takes {ratio:.2f} times the CPU time of encoding.")


if __name__ == "__main__":
    main()
