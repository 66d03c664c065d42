"""What int8 costs in accuracy, against the precision that `auto` picks.

    python benchmarks/encoding_accuracy.py --data FOLDER

Every labelled image of the folder is used, in the same repeated five-fold splits for both.
"""

import argparse
from pathlib import Path

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

from whytree.data.discovery import iter_inputs
from whytree.encode.embed import embed_examples
from whytree.encode.encoder import Encoder
from whytree.names import readable
from whytree.settings.encoder import EncoderSettings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="a folder per class")
    examples = [one for one in iter_inputs([parser.parse_args().data]) if one.label]
    encoders = [Encoder(EncoderSettings(precision=one)) for one in ("auto", "int8")]
    results = [embed_examples(encoder, examples) for encoder in encoders]
    names = [f"a photo of a {readable(name)}." for name in results[0].classes]
    prompts = encoders[0].encode_texts(names)
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)

    print("| Precision | Linear probe | Zero-shot | Mean cosine | Lowest cosine |")
    print("|---|--:|--:|--:|--:|")
    for encoder, images in zip(encoders, results, strict=True):
        probe = cross_val_score(LogisticRegression(C=100), images.vectors, images.labels, cv=folds)
        zero_shot = (images.vectors @ prompts.T).argmax(axis=1) == images.labels
        cosines = (images.vectors * results[0].vectors).sum(axis=1)
        print(
            f"| {encoder.runtime.precision} | {probe.mean():.1%} | {zero_shot.mean():.1%} "
            f"| {cosines.mean():.4f} | {cosines.min():.4f} |"
        )
    print(f"\n{len(results[0])} images of {len(names)} classes.")


if __name__ == "__main__":
    main()
