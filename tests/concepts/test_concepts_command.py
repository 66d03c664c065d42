import json
import shutil

import numpy as np
import pytest
import toy
from servers import completion

from whytree import ConceptFlowClassifier


@pytest.fixture
def write(cli, toy_files, tmp_path):
    """Run the command, and return what it printed and wrote."""

    def run(*options, data=toy_files / "train.npz"):
        outcome = cli("concepts", data, "-o", tmp_path / "out.json", *options)
        return outcome.out, json.loads((tmp_path / "out.json").read_text())

    return run


def test_it_says_what_was_removed_and_writes_what_fit_reads(write, cli, toy_files, tmp_path):
    lists = {"cat": ["long whiskers", "a cat's paw"], "dog": ["Floppy Ears", "floppy ears."]}
    (tmp_path / "mine.json").write_text(json.dumps(lists | {"*": ["four legs"]}))
    printed, written = write("--source", tmp_path / "mine.json")
    assert printed.splitlines()[:4] == [
        "Removed \"a cat's paw\": it names the class 'cat'.",
        "Removed 'floppy ears.': it is too like 'Floppy Ears' (cosine 1.00).",
        "",
        "Cleaning removed 1 for naming a class and 1 as near duplicates.",
    ]
    expected = {"cat": ["long whiskers"], "dog": ["Floppy Ears"], "*": ["four legs"]}
    assert written == {name: [] for name in toy.CLASSES} | expected

    model, concepts = tmp_path / "m.whytree", tmp_path / "out.json"
    cli("fit", toy_files / "train.npz", "--concepts", concepts, "--method", "cbm", "-o", model)
    (node,) = cli("show", model, "--json").json["nodes"]
    assert set(node["branches"][0]["weights"]) == {"long whiskers", "Floppy Ears", "four legs"}


def test_the_built_in_vocabulary_is_cut_to_the_datas_subjects(write, embeddings, encoded, tmp_path):
    birds = encoded("a photo of a robin", "a photo of a crow")
    printed, written = write(data=(data := embeddings(["robin", "crow"], birds)))
    assert "built-in phrases on other subjects" in printed
    assert {one.get("about") for one in written["questions"]} == {None, "an animal", "a bird"}
    assert list(written) == ["questions"]

    # They read back the same, to the last score.
    assert (
        write("--source", shutil.copy(tmp_path / "out.json", tmp_path / "a.json"), data=data)[1]
        == written
    )
    scored = []
    for source in ("builtin", tmp_path / "out.json"):
        fitted = ConceptFlowClassifier(concepts=source).fit(data)
        scored.append(
            dict(zip(fitted.get_feature_names_out(), fitted.transform(birds).T, strict=True))
        )
    assert scored[0].keys() == scored[1].keys() != set()
    for answer, scores in scored[1].items():
        np.testing.assert_allclose(scores, scored[0][answer], atol=1e-5)


def test_a_class_may_be_named_like_the_key_for_all_classes(write, embeddings, tmp_path):
    data = embeddings(["concepts", "dog"])
    (tmp_path / "mine.csv").write_text("concept,class\nhooves,concepts\nfour legs,\n")
    _, written = write("--source", tmp_path / "mine.csv", data=data)
    assert {"class": "concepts", "concepts": ["hooves"]} in written["*"]
    assert "four legs" in written["*"]
    copy = shutil.copy(tmp_path / "out.json", tmp_path / "copy.json")
    assert write("--source", copy, data=data)[1] == written


def test_fit_and_audit_reuse_the_replies_and_the_model_holds_no_key(
    write, cli, server, toy_files, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    server.answers = [completion("four legs\nhooves\nbushy tail")]
    address = server.url.replace("//", "//me:sk-made-up@")
    llm = ["--set", f"llm.base_url={address}", "--set", "llm.model=tiny"]
    llm += ["--set", "llm.text_prompts=1"]
    write("--source", "llm", *llm)
    sent = len(toy.CLASSES) + 2  # Two more ask for questions.
    assert len(server.requests) == sent

    model, train = tmp_path / "m.whytree", toy_files / "train.npz"
    cli("fit", train, "--concepts", "llm", "-o", model, *llm)
    cli("audit", model, "--train", train, "--test", toy_files / "test.npz")
    assert len(server.requests) == sent
    assert server.url.encode() not in model.read_bytes()
    assert b"sk-made-up" not in model.read_bytes()


def test_it_neither_overwrites_a_source_nor_misnames_its_file(refused, toy_files, tmp_path):
    mine, train = tmp_path / "mine.json", toy_files / "train.npz"
    mine.write_text('["hooves"]')
    assert "is an input too" in refused("concepts", train, "--source", mine, "-o", mine)
    assert "ends in .json" in refused("concepts", train, "-o", tmp_path / "out.txt")
