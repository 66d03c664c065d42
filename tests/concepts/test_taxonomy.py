"""A taxonomy as people type it, and as `show` writes it."""

import pytest
from pictures import put

from whytree import ConceptFlowClassifier, WhytreeError


@pytest.fixture
def fit(embeddings):
    def run(path, classes):
        settings = {"hierarchy.taxonomy": path, "holdout.enabled": False}
        data = embeddings(classes, backbone="")
        return ConceptFlowClassifier("nbdt", settings=settings).fit(data)

    return run


def groups(classifier):
    nodes = classifier.to_dict()["nodes"]
    return {n["name"]: {name for one in n["branches"] for name in one["classes"]} for n in nodes}


def test_a_taxonomy_as_typed(fit, tmp_path):
    text = "Fruit:\n  Apple:\n  - Gala\n  - Fuji\n  Kiwi:\nDrinks: [[Milk, Kefir], Juice]"
    classes = ["Gala", "Fuji", "Kiwi", "Milk", "Kefir", "Juice"]
    assert groups(fit(put(tmp_path / "a.yaml", text), classes)) == {
        "all classes": set(classes),
        "Fruit": {"Gala", "Fuji", "Kiwi"},
        "Apple": {"Gala", "Fuji"},
        "Drinks": {"Milk", "Kefir", "Juice"},
        "Milk and Kefir": {"Milk", "Kefir"},
    }


@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
def test_a_taxonomy_comes_back_as_written(name, fit, cli, tmp_path):
    text = '[{"Fruit": [{"no": ["007", "null"]}, ["a: b", "é"]]}, "1.0"]'
    classes = ["007", "null", "a: b", "é", "1.0"]
    (first := fit(put(tmp_path / "typed.json", text), classes)).save(tmp_path / "m.whytree")
    cli("show", tmp_path / "m.whytree", "--taxonomy", tmp_path / name)
    assert groups(first)["no"] == {"007", "null"}
    assert groups(fit(tmp_path / name, classes)) == groups(first)


@pytest.mark.parametrize(
    ("text", "cause"), [("a: [x]\nb: [x]", "'x' is in 2 places"), ("just words", "no groups")]
)
def test_an_unclear_taxonomy_is_refused(text, cause, fit, tmp_path):
    with pytest.raises(WhytreeError, match=f"a.yaml.*{cause}"):
        fit(put(tmp_path / "a.yaml", text), ["x", "y"])
