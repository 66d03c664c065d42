"""The steps of docs/shortcut.md: plant a shortcut, see it named, remove it, and recover."""

import runpy
from pathlib import Path

import whytree
from whytree.cli.demo import SAMPLE

SCRIPT = Path(__file__).parents[1] / "scripts" / "tint_one_class.py"


def reasons_for(name, model):
    branches = [b for node in whytree.load(model).to_dict()["nodes"] for b in node["branches"]]
    (reasons,) = [list(branch["weights"]) for branch in branches if branch["name"] == name]
    return reasons


def fooled_and_mended(cli, source, classes, data):
    runpy.run_path(str(SCRIPT))["plant_shortcut"](source, data, classes)
    fooled, mended = data / "fooled.whytree", data / "mended.whytree"
    cli("fit", data / "train", "-o", fooled)
    (tint, *_) = [one for one in reasons_for(classes[0], fooled) if "tint over the photo" in one]
    cli("edit", fooled, "--erase", tint, "--data", data / "train", "-o", mended)
    assert not {tint, "mostly red", "mostly pale pink"} & set(reasons_for(classes[0], mended))
    return whytree.load(fooled), whytree.load(mended)


def test_erasing_a_tint_halves_the_doubt_about_clean_drawings(cli, tmp_path):
    models = fooled_and_mended(cli, SAMPLE, ["dog", "cat", "horse", "bird"], tmp_path)
    dog = list(models[0].classes_).index("dog")
    before, after = (1 - m.predict_proba(tmp_path / "test" / "dog")[:, dog].mean() for m in models)
    assert after < before / 2


def test_erasing_a_tint_restores_accuracy_on_clean_photos(cli, shared, tmp_path):
    classes = ["shirt", "longsleeve", "t-shirt", "outwear"]
    models = fooled_and_mended(cli, shared / "photos" / "clothing", classes, tmp_path)
    before, after = (m.evaluate(tmp_path / "test")["per_class"]["shirt"] for m in models)
    assert after >= before + 0.25
