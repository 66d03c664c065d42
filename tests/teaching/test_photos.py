"""Concepts taught on the patches of pictures, through every command that must read them."""

import numpy as np
import pictures
import pytest
from marked_world import add_answers
from servers import ScriptedServer, completion, failure
from tiny_encoders import by_the_manual, tiny_siglip

import whytree

LOOKS = {"disc": "red paint", "square": "green paint", "triangle": "blue paint"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three shapes, with a model that was taught their colours on two photos of each."""
    root = tmp_path_factory.mktemp("shapes")
    for kind in LOOKS:
        (root / "photos" / kind).mkdir(parents=True)
        for seed in range(6):
            pictures.shape(kind, seed).save(root / "photos" / kind / f"{seed}.png")
    add_answers(
        root / "marks.csv",
        [
            (f"{kind}/{seed}.png", colour, "yes" if colour == LOOKS[kind] else "no")
            for kind in LOOKS
            for seed in range(2)
            for colour in LOOKS.values()
        ],
    )
    (root / "concepts.txt").write_text("a pale background\n")
    classifier = whytree.ConceptFlowClassifier(
        concepts=root / "concepts.txt",
        backbone=tiny_siglip(root / "encoder"),
        settings={"holdout.enabled": False},
    )
    classifier.fit(root / "photos", marks=root / "marks.csv").save(root / "model.whytree")
    return root


def test_a_reason_is_seen_checked_and_located(folder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # --where also draws a figure, in the working folder.
    arguments = "explain", folder / "model.whytree", folder / "photos/disc/5.png"
    assert "seen, right on 6 of 6 checks" in cli(*arguments).out
    (found,) = cli(*arguments, "--where", "--json").json
    reason = found["path"][0]["reasons"][0]
    assert (reason["concept"], reason["basis"]) == ("red paint", "taught")
    assert reason["seen"] > 0.5
    assert reason["place"]
    assert (np.max(reason["map"]) > 0) == bool(reason["boxes"])
    assumed = "--assume", "red paint=absent", "--assume", "blue paint=present"
    (changed,) = cli(*arguments, *assumed, "--reasons-only", "--json").json
    assert [found["label"], changed["label"]] == ["disc", "triangle"]


def test_an_edit_takes_a_taught_concept_out_and_puts_it_back(folder, cli, tmp_path):
    data, edited = ("--data", folder / "photos"), tmp_path / "edited.whytree"
    cli("edit", folder / "model.whytree", *data, "--drop", "red paint", "-o", edited)
    assert "red paint" not in cli("show", edited, "--json").json["concepts"]
    cli("edit", edited, *data, "--add", "red paint", "-o", again := tmp_path / "again.whytree")
    assert cli("show", again, "--json").json["concepts"]["red paint"]["basis"] == "taught"


def test_an_audit_teaches_its_controls_though_the_model_reads_no_patches(folder, cli, tmp_path):
    file, photos = tmp_path / "m.whytree", folder / "photos"
    dropped = (f"--drop={colour}" for colour in LOOKS.values())
    cli(
        "edit",
        folder / "model.whytree",
        *dropped,
        "--add=a round outline",
        "--data",
        photos,
        "-o",
        file,
    )
    assert {one["basis"] for one in cli("show", file, "--json").json["concepts"].values()} == {
        "phrase"
    }
    result = cli("audit", file, "--train", photos, "--test", photos, "--resamples", 0, "--json")
    assert result.json["decoy_reasons"] is not None


def test_onnx_gives_the_same_scores(folder, tmp_path):
    classifier, photo = whytree.load(folder / "model.whytree"), folder / "photos/disc/5.png"
    classifier.export(tmp_path / "m.onnx")
    scores = by_the_manual(tmp_path / "m.onnx", photo)["concept_scores"]
    assert np.ravel(scores) == pytest.approx(classifier.transform([photo])[0], abs=5e-3)


def test_a_vision_model_answers_into_the_table_and_resumes(folder, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1", prepend=",")
    table, encoder = tmp_path / "marks.csv", f"encoder.backbone={folder / 'encoder'}"
    with ScriptedServer() as server:
        llm = f"llm.base_url={server.url}", "llm.model=tiny", "llm.retries=0", encoder
        command = ["ask", folder / "model.whytree", folder / "photos", "--llm", "--marks", table]
        command += [word for setting in llm for word in ("--set", setting)]
        server.answers = [completion("Yes."), completion("no"), failure(500)]
        assert "in 5 request(s)" in cli(*command, "--count", 5, status=2).err
        assert table.read_text().count("(model)") == 2

        server.answers = [completion("no")] * 3
        rows = cli(*command, "--count", 3, "--json").json
        server.shutdown()
    assert [row["answer"] for row in rows] == ["no"] * 3
    assert table.read_text().count("(model)") == 5
    refit = "fit", folder / "photos", "--from", folder / "model.whytree", "--marks", table
    cli(*refit, "--set", encoder, "-o", tmp_path / "m.whytree")
    assert "model-labelled" in cli("explain", tmp_path / "m.whytree", folder / "photos").out
