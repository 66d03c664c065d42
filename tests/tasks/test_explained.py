"""Only what is seen decides, and an answer says when that was not enough."""

import numpy as np
import onnxruntime
import pytest
import toy

import whytree
from whytree.cli.main import main

# Nothing here tells a dog from a horse, or one vehicle from another.
WORDS = ("fur", "whiskers", "feathers", "long neck", "brown streaks", "wheels")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = toy.write_files(tmp_path_factory.mktemp("explained"))
    words = toy.written(folder / "few.npz", toy.phrases(WORDS))
    fit = ["fit", str(folder / "train.npz"), "--concepts", str(words), "-o"]
    for name, *flags in [["whole"], ["pure", "--reasons-only"]]:
        with pytest.raises(SystemExit, match="0"):
            main([*fit, str(folder / name), *flags])
    return folder


def test_explained_is_what_the_reasons_alone_answer_too(cli, folder):
    files = folder / "whole", folder / "test.npz", "--json"
    answers, paths = cli("predict", *files).json, cli("explain", *files).json
    alone = cli("predict", *files, "--reasons-only").json
    for answer, other, explanation in zip(answers, alone, paths, strict=True):
        steps = explanation["path"]
        is_seen = any(reason["present"] for step in steps for reason in step["reasons"])
        assert answer["explained"] == (is_seen and answer["label"] == other["label"])
        assert answer["explained"] == explanation["explained"]
        assert answer["explained"] == all(step["decided_by"] != "look" for step in steps)
        for step in steps:
            assert all(bool(r["contribution"]) == r["present"] for r in step["reasons"])
            parts = sum(reason["contribution"] for reason in step["reasons"])
            assert step["score"] == pytest.approx(parts + step["bias"] + step["unexplained"])

    whole, bare = cli("evaluate", *files).json, cli("evaluate", *files, "--reasons-only").json
    assert whole["explained"] == np.mean([answer["explained"] for answer in answers])
    assert whole["accuracy"] > 0.95 > 0.75 > bare["accuracy"] >= whole["right_and_explained"] > 0.4
    assert "right and explained" in cli("evaluate", *files[:2]).out.splitlines()[0]


def test_a_fit_of_reasons_only_is_the_whole_model_without_its_look(folder):
    whole, pure, test = (
        whytree.load(folder / "whole"),
        whytree.load(folder / "pure"),
        folder / "test.npz",
    )
    ours, theirs = (
        whole.answer(test, coverage=0.8, reasons_only=True),
        pure.answer(test, coverage=0.8),
    )
    for one, other in zip(ours, theirs, strict=True):
        assert (one["label"], one["set"]) == (other["label"], other["set"])
        assert one["probability"] == pytest.approx(other["probability"], abs=1e-3)
    assert pure.evaluate(test)["unexplained"] == 0
    assert whole.held_out_["right_and_explained"] <= pure.held_out_["accuracy"] < 0.75


def test_show_leads_with_what_is_seen_most(cli, folder):
    nodes = cli("show", folder / "whole", "--json").json["nodes"]
    branches = {branch["name"]: branch for node in nodes for branch in node["branches"]}
    assert branches["cat"]["seen"]["whiskers"] > 0.8
    for branch in branches.values():
        rates = [branch["seen"][concept] for concept in branch["weights"]]
        assert rates == sorted(rates, reverse=True)


def test_discover_finds_words_for_what_the_look_was_doing(cli, folder, tmp_path):
    better, words = tmp_path / "better", folder / "concepts.npz"
    flags = "--candidates", words, "-o", better, "--json"
    found = cli("discover", folder / "whole", folder / "train.npz", *flags).json
    assert {"hooves", "cargo bed"} <= set(found["added"])
    assert found["before"] < 0.75 < 0.85 < found["after"]
    assert cli("evaluate", better, folder / "test.npz", "--json").json["explained"] > 0.85


def test_an_audit_holds_the_reasons_against_its_controls(cli, folder, tmp_path):
    random = toy.written(tmp_path / "random.npz", toy.phrases(toy.PHRASES[-20:]))
    data = "--train", folder / "train.npz", "--test", folder / "test.npz"
    found = cli("audit", folder / "whole", *data, "--random", random, "--json").json
    assert found["accuracy"] > found["reasons_alone"] > 0.5 > found["random_drawn"]
    assert found["random_selected"] < 0.3


def test_a_model_with_no_usable_word_says_so_and_hands_everything_over(cli, folder, tmp_path):
    model, test = tmp_path / "model", folder / "test.npz"
    # The sign is listed for a class that never shows it.
    toy.written(signs := tmp_path / "signs.npz", toy.phrases(("wheels",)))
    np.savez(signs, **{**np.load(signs), "labels": [0], "classes": ["cat"]})
    fit = cli("fit", folder / "train.npz", "--concepts", signs, "-o", model)
    assert "'wheels' (cat)" in fit.err
    assert fit.err.count("no usable concept, so the overall look decides alone") == 1
    figures = cli("evaluate", model, test, "--coverage", "0.9", "--json").json
    assert (figures["accuracy"] > 0.95, figures["explained"], figures["reviewed"]) == (True, 0, 1)
    assert "Decided by overall look" in cli("explain", model, test).out
    cli("export", model, "--head-only", "-o", tmp_path / "m.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert not session.run(["explained"], {"embedding": toy.images(1).vectors})[0].any()
