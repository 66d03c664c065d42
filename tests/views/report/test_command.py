"""`whytree report`, as far as it can be checked without a browser."""

import html
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
import toy
from toy_models import toy_model

from .helpers import data_in
from .models import saved, with_held_out

MODEL = toy_model()
BESIDE_TRUTH = {
    "truth_of_class_table": "Truth of each class's usual reasons",
    "seen_where_there": "Usual signs seen where they are",
    "seen_where_missing": "Usual signs seen where they are missing",
}
AUDIT = {
    "model": MODEL.fingerprint,
    "grade": "noise",
    "verdict": "No <b>better</b> than noise.",
    "images": 80,
    "accuracy": 0.9,
    "probe": 0.95,
    "zero_shot": None,
    "random_selected": 0.875,
    "random_drawn": 0.5,
    "decoy_share": 0.5,
}


@pytest.fixture
def command(tmp_path, toy_files):
    saved(MODEL, tmp_path / "m.whytree")
    return ["report", tmp_path / "m.whytree", toy_files / "test.npz", "-o", tmp_path / "r.html"]


def words_of(page):
    text = re.sub(r"<(script|style).*?</\1>", "", page.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(re.sub(r"<[^>]*>", " ", text).split())


def test_it_writes_the_same_page_each_time(cli, command):
    assert cli(*command).out.startswith(f"Wrote {command[-1]} (")
    first = command[-1].read_bytes()
    cli(*command)
    assert command[-1].read_bytes() == first
    assert "Not audited" in words_of(command[-1])
    assert "these very images" not in words_of(command[-1])


def test_it_says_when_the_images_are_the_training_images(cli, command, toy_files):
    command[2] = toy_files / "train.npz"
    cli("fit", command[2], "-o", command[1], "--concepts", toy_files / "concepts.npz")
    cli(*command)
    assert "fitted on these very images" in words_of(command[-1])


def test_it_shows_the_audit(cli, command, tmp_path):
    (tmp_path / "audit.json").write_text(json.dumps(AUDIT))
    cli(*command, "--audit", tmp_path / "audit.json")
    words = words_of(command[-1])
    assert "Do not trust the reasons." in words
    assert "reasons: unchecked No &lt;b&gt;better&lt;/b&gt; than noise." in words
    assert "the best of them selected 87.5%" in words
    assert "zero-shot" not in words


def test_it_reads_what_audit_prints_and_names_no_folder(cli, toy_files, tmp_path):
    model, train, test = tmp_path / "m.whytree", toy_files / "train.npz", toy_files / "test.npz"
    toy.written(tmp_path / "real.npz", toy.phrases(toy.TRUE_PHRASES))
    toy.written(tmp_path / "random.npz", toy.phrases(toy.PHRASES[-20:]))
    for path in (train, test):  # no backbone, so no encoder is loaded
        images = replace(toy.images(seed=len(path.stem), per_class=8), backbone="")
        toy.written(tmp_path / path.name, images)
    train, test = tmp_path / train.name, tmp_path / test.name
    cli("fit", train, "-o", model, "--concepts", tmp_path / "real.npz", "--nec", 3)
    audit = cli(
        *("audit", model, "--train", train, "--test", test),
        *("--random", tmp_path / "random.npz", "--json"),
    )
    (tmp_path / "audit.json").write_text(audit.out)
    cli("report", model, test, "-o", tmp_path / "r.html", "--audit", tmp_path / "audit.json")
    words = words_of(tmp_path / "r.html")
    assert audit.json["verdict"][:30] in words
    assert "Their source file" in words
    assert "nec 3" in words
    assert tmp_path.name not in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (json.dumps(AUDIT | {"model": toy_model(signed=True).fingerprint}), "another model"),
        (json.dumps({"images": 80, "accuracy": 0.9}), "is not an audit (its 'verdict' is missing"),
        (json.dumps(AUDIT | {"probe": float("nan")}), "its 'probe' is missing or wrong"),
        (json.dumps([AUDIT]), "is not an audit."),
        (json.dumps(AUDIT)[:40], "not JSON"),
        ("", "is empty"),
    ],
)
def test_a_bad_audit_gets_one_line(content, complaint, refused, command, tmp_path):
    (tmp_path / "audit.json").write_text(content)
    error = refused(*command, "--audit", tmp_path / "audit.json")
    assert "audit.json" in error
    assert complaint in error
    assert not command[-1].exists()


def test_marks_give_truth_and_coverage_sets_the_hand_over(cli, refused, command, tmp_path):
    assert "needs held-out predictions" in refused(*command, "--coverage", 0.9)
    saved(with_held_out(MODEL, noise=0.5), command[1])
    images = toy.images(per_class=10, seed=2)
    rows = [f"{name},{'yes' if row % 4 else 'no'}" for row, name in enumerate(images.ids)]
    (tmp_path / "marks.csv").write_text("\n".join(["image,fur", *rows]))
    options = ("--marks", tmp_path / "marks.csv", "--coverage", 0.8)
    measured = cli("evaluate", *command[1:3], *options, "--json").json
    cli(*command, *options)
    truth = f"{measured['truth']:.0%} true , of {measured['truth_reasons']} main reasons"
    assert truth in words_of(command[-1])
    for key, title in BESIDE_TRUTH.items():
        share = "not measured" if measured[key] is None else f"{measured[key]:.0%}"
        assert f"{title} {share}".lower() in html.unescape(words_of(command[-1])).lower()
    assert f"{measured['reviewed']:.0%} handed over" in words_of(command[-1])
    assert measured["reviewed"] > 0


@pytest.mark.parametrize("name", ["edited", "independent", "res-cbm"])
def test_it_reports_on_a_model_of_format_1(name, cli, tmp_path):
    folder = Path(__file__).parents[2] / "formats" / "1" / "methods"
    files = (folder / f"{name}.whytree", folder / "test.npz")
    cli("report", *files, "-o", tmp_path / "r.html")
    words = words_of(tmp_path / "r.html")
    assert f"{cli('evaluate', *files, '--json').json['accuracy']:.1%} right" in words
    assert "No hand-over" in words
    assert "Copies not looked for" in words


def test_bad_paths_get_one_line(refused, command, tmp_path):
    assert "is an input too" in refused(*command[:-1], command[1])
    (tmp_path / "empty").mkdir()
    for data, complaint in [("absent", "no such file"), ("empty", "holds no images")]:
        assert complaint in refused(*command[:2], tmp_path / data, *command[3:])


def test_images_of_an_unknown_class_are_counted_and_shown(cli, command, tmp_path):
    images = replace(toy.images(per_class=2), classes=("lynx", *toy.CLASSES[1:]))
    command[2] = tmp_path / "x.npz"
    toy.written(command[2], images)
    assert "the model has no class lynx" in cli(*command).err
    assert "of 14 labelled images" in words_of(command[-1])
    assert "leaves out 2 images that it cannot get right" in words_of(command[-1])
    assert "lynx (2)" in words_of(command[-1])
    assert "shows all 16" in words_of(command[-1])
    assert cli("evaluate", *command[1:3], "--json").json["unknown_class"] == 2


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        (["/home/ann/set/cat/1.jpg", "/home/ann/set/dog/1.jpg"], ["cat/1.jpg", "dog/1.jpg"]),
        (["/home/ann/1.jpg"], ["1.jpg"]),
        (["/home/ann/a/cat/1.jpg", "/mnt/b/dog/2.jpg"], ["cat/1.jpg", "dog/2.jpg"]),
        ([r"C:\Users\ann\cat\1.jpg", r"C:\Users\ann\2.jpg"], ["cat/1.jpg", "2.jpg"]),
        (["/d/a/x/1.jpg", "/d/b/x/1.jpg", "/d/b/x/2.jpg"], ["a/x/1.jpg", "b/x/1.jpg", "x/2.jpg"]),
        (["0", "1"], ["0", "1"]),
    ],
)
def test_file_names_lose_their_folders(ids, names, report_of):
    images = replace(toy.images().take(slice(len(ids))), ids=tuple(ids))
    assert [one["name"] for one in data_in(report_of(MODEL, images))["images"]] == names
