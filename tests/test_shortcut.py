"""The steps of "Finding a shortcut": plant a tint, see it named, erase it, and be rid of it."""

import runpy
from pathlib import Path

from toy import SAMPLE

import whytree

SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "tint_one_class.py"))


def reasons_for(name, model):
    branches = [b for node in whytree.load(model).to_dict()["nodes"] for b in node["branches"]]
    (reasons,) = [list(branch["weights"]) for branch in branches if branch["name"] == name]
    return reasons


def test_an_erased_tint_no_longer_pulls_other_pictures_to_its_class(cli, tmp_path):
    SCRIPT["plant_shortcut"](SAMPLE, tmp_path, ["dog", "cat", "horse", "bird"])
    fooled, mended = tmp_path / "fooled.whytree", tmp_path / "mended.whytree"
    cli("fit", tmp_path / "train", "-o", fooled)
    (tint, *_) = [one for one in reasons_for("dog", fooled) if "tint over the photo" in one]
    cli("edit", fooled, "--erase", tint, "--data", tmp_path / "train", "-o", mended)
    assert tint not in reasons_for("dog", mended)

    others = [*(SAMPLE / "test" / "cat").iterdir(), *(SAMPLE / "test" / "horse").iterdir()]
    tinted = [SCRIPT["tinted"](file) for file in others]

    def pull(model):
        classifier = whytree.load(model)
        gain = classifier.predict_proba(tinted) - classifier.predict_proba(others)
        return gain[:, list(classifier.classes_).index("dog")].mean()

    assert abs(pull(mended)) < pull(fooled) / 2
