"""Concepts taught on an encoder's middle layers, through every command that must read them."""

import numpy as np
import onnxruntime
import pictures
import pytest
from servers import ScriptedServer, completion, failure
from tiny_encoders import tiny_siglip

from whytree.api.fitted import FittedModel
from whytree.api.fitting import fit
from whytree.data.concept_labels import read_concept_table
from whytree.data.recording import record_marks
from whytree.settings import Settings

LOOKS = {"disc": "red paint", "square": "green paint", "triangle": "blue paint"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three shapes, with a model that was taught their colours on two photos of each."""
    root = tmp_path_factory.mktemp("shapes")
    for kind in LOOKS:
        (root / "photos" / kind).mkdir(parents=True)
        for seed in range(6):
            pictures.shape(kind, seed).save(root / "photos" / kind / f"{seed}.png")
    record_marks(
        root / "marks.csv",
        [
            (f"{kind}/{seed}.png", colour, "yes" if colour == LOOKS[kind] else "no")
            for kind in LOOKS
            for seed in range(2)
            for colour in LOOKS.values()
        ],
    )
    (root / "concepts.txt").write_text("a pale background\n")
    settings = Settings(
        concepts=str(root / "concepts.txt"),
        marks=str(root / "marks.csv"),
        encoder={"backbone": str(tiny_siglip(root / "encoder"))},
        holdout={"enabled": False},
    )
    fit(root / "photos", settings).fitted.save(root / "model.whytree")
    return root


def test_a_reason_is_seen_checked_and_located(folder, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # --where also draws a figure, in the working folder.
    arguments = "explain", folder / "model.whytree", folder / "photos/disc/5.png"
    assert "seen, right on 6 of 6 checks" in cli(*arguments).out
    (found,) = cli(*arguments, "--where", "--json").json
    reason = found["path"][0]["reasons"][0]
    assert (reason["concept"], reason["basis"]) == ("red paint", "taught")
    assert reason["seen"] > 0.5
    assert np.ptp(reason["map"]) > 0
    assumed = "--assume", "red paint=absent", "--assume", "blue paint=present", "--json"
    assert [found["label"], cli(*arguments, *assumed).json[0]["label"]] == ["disc", "triangle"]


def test_an_edit_takes_a_taught_concept_out_and_puts_it_back(folder, cli, tmp_path):
    data, edited = ("--data", folder / "photos"), tmp_path / "edited.whytree"
    cli("edit", folder / "model.whytree", *data, "--drop", "red paint", "-o", edited)
    assert "red paint" not in FittedModel.open(edited).model.concepts
    cli("edit", edited, *data, "--add", "red paint", "-o", again := tmp_path / "again.whytree")
    assert FittedModel.open(again).model.bank.block_of["red paint"].basis == "taught"


def test_onnx_gives_the_same_scores(folder, tmp_path):
    fitted = FittedModel.open(folder / "model.whytree")
    images = fitted.inputs.test_images(folder / "photos")
    fitted.export(tmp_path / "head.onnx", head_only=True)
    inputs = {"embedding": images.vectors, "patches": images.patches.astype(np.float32)}
    (scores,) = onnxruntime.InferenceSession(tmp_path / "head.onnx").run(["concept_scores"], inputs)
    assert scores == pytest.approx(fitted.model.concept_scores(images.features), abs=1e-4)


def test_a_vision_model_answers_into_the_table_and_resumes(folder, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("whytree.concepts.saved.cache_folder", lambda: tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1", prepend=",")
    table = tmp_path / "marks.csv"
    with ScriptedServer() as server:
        llm = f"llm.base_url={server.url}", "llm.model=tiny", "llm.retries=0"
        command = ["ask", folder / "model.whytree", folder / "photos", "--llm", "--marks", table]
        command += [word for setting in llm for word in ("--set", setting)]
        server.answers = [completion("Yes."), completion("no"), failure(500)]
        assert "in 5 request(s)" in cli(*command, "--count", 5, status=2).err
        assert read_concept_table(table).by_model.sum() == 2

        server.answers = [completion("no")] * 3
        rows = cli(*command, "--count", 3, "--json").json
        server.shutdown()
    assert [row["answer"] for row in rows] == ["no"] * 3
    assert read_concept_table(table).by_model.sum() == 5
    refit = "fit", folder / "photos", "--from", folder / "model.whytree", "--marks", table
    cli(*refit, "-o", tmp_path / "m.whytree")
    assert "model-labelled" in cli("explain", tmp_path / "m.whytree", folder / "photos").out
