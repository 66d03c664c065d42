"""The steps of docs/shortcut.md: plant a shortcut, see it named, remove it, and recover."""

import runpy
from pathlib import Path

import whytree
from whytree.cli.demo import SAMPLE

SCRIPT = Path(__file__).parents[1] / "scripts" / "tint_one_class.py"


def test_a_tint_is_named_and_erased(cli, tmp_path):
    data = tmp_path / "tinted"
    runpy.run_path(str(SCRIPT))["plant_shortcut"](SAMPLE, data, ["dog", "cat", "horse", "bird"])
    fooled, mended = tmp_path / "fooled.whytree", tmp_path / "mended.whytree"
    cli("fit", data / "train", "-o", fooled)

    branches = [b for node in whytree.load(fooled).to_dict()["nodes"] for b in node["branches"]]
    (reasons,) = [list(branch["weights"]) for branch in branches if branch["name"] == "dog"]
    tint = next(concept for concept in reasons if "tint over the photo" in concept)
    cli("edit", fooled, "--erase", tint, "--data", data / "train", "-o", mended)

    def on_clean_dogs(model):
        classifier = whytree.load(model)
        dog = list(classifier.classes_).index("dog")
        return classifier.predict_proba(data / "test" / "dog")[:, dog].mean()

    assert on_clean_dogs(mended) > on_clean_dogs(fooled) + 0.15
    before, after = (whytree.load(m).evaluate(data / "test")["accuracy"] for m in (fooled, mended))
    assert after > before
