"""What int8 costs in accuracy, against the precision that `auto` picks.

    python benchmarks/encoding_accuracy.py --data FOLDER

Every labelled image of the folder is used, in the same repeated five-fold splits for each.
"Tested in auto" is what a model fitted in int8 gets on a machine that has no int8.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

from whytree.data.image_set import ImageSet
from whytree.data.reading import read_images
from whytree.encode.embed import encode
from whytree.encode.encoder import Encoder
from whytree.names import readable
from whytree.settings.encoder import EncoderSettings


def probe_accuracy(fitted_on: ImageSet, tested_on: ImageSet) -> float:
    """The two hold the same images, which may have been encoded in different ways."""
    labels, right = fitted_on.labels, []
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)
    for train, test in folds.split(labels, labels):
        probe = LogisticRegression(C=100, max_iter=500).fit(fitted_on.vectors[train], labels[train])
        right.append(probe.score(tested_on.vectors[test], labels[test]))
    return float(np.mean(right))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="a folder per class")
    parser.add_argument("--merge-tokens", action="store_true")
    options = parser.parse_args()
    examples = read_images(options.data)
    int8 = Encoder(EncoderSettings(precision="int8", merge_tokens=options.merge_tokens))
    results = {"auto": encode(Encoder(), examples), "int8": encode(int8, examples)}
    exact = results["auto"]
    prompts = Encoder().encode_texts(f"a photo of a {readable(name)}." for name in exact.classes)

    print("| Precision | Probe | Tested in auto | Zero-shot | Mean cosine | Lowest cosine |")
    print("|---|--:|--:|--:|--:|--:|")
    for title, images in results.items():
        zero_shot = (images.vectors @ prompts.T).argmax(axis=1) == images.labels
        cosines = (images.vectors * exact.vectors).sum(axis=1)
        print(
            f"| {title} | {probe_accuracy(images, images):.1%} "
            f"| {probe_accuracy(images, exact):.1%} | {zero_shot.mean():.1%} "
            f"| {cosines.mean():.4f} | {cosines.min():.4f} |"
        )
    print(
        f"\n{len(exact)} images of {len(prompts)} classes. auto is {Encoder().runtime.precision}."
    )


if __name__ == "__main__":
    main()
