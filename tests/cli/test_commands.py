import csv
import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import toy
from threadpoolctl import threadpool_limits
from toy import written

import whytree


@pytest.fixture
def fit(cli, toy_files, tmp_path):
    def run(*flags, data=toy_files / "train.npz", name="m.whytree"):
        concepts = toy_files / "concepts.npz"
        return cli("fit", data, "--concepts", concepts, "-o", tmp_path / name, *flags)

    return run


def test_fit_prints_the_tree_the_accuracy_and_what_to_try(fit):
    out = fit().out
    assert all(name in out for name in toy.CLASSES)
    assert "on 240 images, by cross-validation (a linear probe: " in out
    assert "whytree explain" in out.splitlines()[-1]


@pytest.mark.parametrize("method", ["tree", "cfm"])
def test_the_same_seed_gives_the_same_bytes(fit, tmp_path, method):
    for name in "ab":
        fit("--method", method, "--seed", 3, "--shots", 8, "--set", "holdout.enough=1", name=name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_held_out_accuracy_is_not_training_accuracy(fit, cli, tmp_path):
    images = toy.images(per_class=10)
    shuffled = replace(images, labels=np.random.default_rng(0).permutation(images.labels))
    data = written(tmp_path / "noise.npz", shuffled)
    cli("fit", data, "--method", "probe", "-o", tmp_path / "m")
    assert whytree.load(tmp_path / "m").held_out_["accuracy"] < 0.3
    assert cli("evaluate", tmp_path / "m", data, "--json").json["accuracy"] > 0.9


def test_evaluating_on_the_training_images_is_pointed_out(cli, toy_model, toy_files):
    assert "fitted on these images" in cli("evaluate", toy_model, toy_files / "train.npz").err
    assert cli("evaluate", toy_model, toy_files / "test.npz").err == ""


def test_one_image_a_class_is_not_measured(fit, cli, tmp_path):
    assert "not measured, as no class has a second image" in fit("--shots", 1).out
    assert cli("show", tmp_path / "m.whytree", "--json").json["card"]["data"]["images"] == 8


def test_classes_as_unequal_as_100_to_1(fit, cli, toy_files, tmp_path):
    images = toy.images(per_class=200)
    rare = images.take((images.labels == 0) | (np.arange(len(images)) % 200 < 2))
    fit(data=written(tmp_path / "unequal.npz", rare))
    result = cli("evaluate", tmp_path / "m.whytree", toy_files / "test.npz", "--json").json
    assert result["balanced_accuracy"] > 0.7


def test_show(cli, toy_model):
    shown = cli("show", toy_model, "--json").json
    assert (shown["format"], shown["method"], shown["backbone"]) == (3, "tree", toy.BACKBONE)
    leaves = {b["name"]: b for n in shown["nodes"] for b in n["branches"] if len(b["classes"]) == 1}
    assert sorted(leaves) == shown["classes"] == sorted(toy.CLASSES)
    assert next(iter(leaves["horse"]["weights"])) == "hooves"
    assert "horse: hooves" in cli("show", toy_model).out


def test_the_tree_that_show_writes_is_the_tree_that_fit_reads(cli, fit, toy_model, tmp_path):
    def shape(model):
        nodes = cli("show", model, "--json").json["nodes"]
        return {node["name"]: {branch["name"] for branch in node["branches"]} for node in nodes}

    cli("show", toy_model, "--taxonomy", tmp_path / "tree.yaml")
    fit("--set", f"hierarchy.taxonomy={tmp_path / 'tree.yaml'}", "--set", "holdout.enabled=false")
    assert shape(tmp_path / "m.whytree") == shape(toy_model)


def test_predict_as_csv_and_as_json(cli, toy_model, toy_files):
    test = toy.images(per_class=10, seed=2)
    rows = cli("predict", toy_model, toy_files / "test.npz", "--json").json
    assert [row["id"] for row in rows] == list(test.ids)
    assert {"id", "label", "probability", "unfamiliar", "explained", "model"} < set(rows[0])
    text = cli("predict", toy_model, toy_files / "test.npz", "--scores").out
    table = list(csv.DictReader(io.StringIO(text)))
    assert [row["label"] for row in table] == [row["label"] for row in rows]
    assert list(table[0])[-2:] == ["unfamiliar", "explained"]
    cosines = test.vectors @ toy.VECTORS["hooves"]
    assert [float(row["hooves"]) for row in table] == pytest.approx(cosines, abs=1e-3)


def test_predict_may_stop_at_an_inner_node(cli, toy_model, tmp_path):
    images = toy.images(noise=0)
    between = toy.unit_rows(images.vectors[[0]] + images.vectors[[30]])
    data = written(tmp_path / "x.npz", toy.image_set(between, [0], images.classes))
    (row,) = cli("predict", toy_model, data, "--json", "--set", "inference.stop_below=0.95").json
    assert row["stopped"]
    assert row["label"] not in toy.CLASSES


def test_an_explanation_adds_up(cli, toy_model, toy_files):
    for explanation in cli("explain", toy_model, toy_files / "test.npz", "--json").json:
        assert explanation["path"][-1]["branch"] == explanation["label"]
        for step in explanation["path"]:
            parts = [reason["contribution"] for reason in step["reasons"]]
            assert parts == sorted(parts, reverse=True)
            assert step["bias"] + step["unexplained"] + sum(parts) == pytest.approx(step["score"])


def test_what_if(cli, toy_model, tmp_path):
    cat = written(tmp_path / "cat.npz", toy.images(noise=0).take([0]))
    flags = ["--assume", "Whiskers=absent", "--assume", "hooves = present", "--versus", "cat"]
    (with_look,) = cli("explain", toy_model, cat, *flags, "--json").json
    assert with_look["explained"] == (with_look["label"] == "horse")
    out = cli("explain", toy_model, cat, *flags, "--reasons-only").out
    assert out.startswith("cat/1-0.jpg: horse")
    assert "Assuming that whiskers is absent." in out
    assert "For horse: hooves" in out


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--versus", "hors"], "Did you mean 'horse'"),
        (["--assume", "hoofs=present"], "Did you mean 'hooves'"),
        (["--assume", "hooves=maybe"], "present or absent"),
        (["--assume", "hooves"], "hooves=present"),
        (["--set", "inference.beam=1"], "routed"),
    ],
)
def test_explain_refuses_what_it_cannot_do(refused, toy_model, toy_files, flags, advice):
    assert advice in refused("explain", toy_model, toy_files / "test.npz", *flags)


def test_evaluate_matches_classes_by_name(cli, toy_model, tmp_path):
    images = toy.images(per_class=5, noise=0)
    names = ("CAT", "unicorn", *toy.CLASSES[2:])
    outcome = cli(
        "evaluate", toy_model, written(tmp_path / "x.npz", replace(images, classes=names)), "--json"
    )
    assert (outcome.json["images"], outcome.json["accuracy"], outcome.json["skipped"]) == (35, 1, 0)
    assert (outcome.json["per_class"]["cat"], outcome.json["per_class"]["dog"]) == (1, None)
    assert "left out unicorn" in outcome.err
    assert "untested" in cli("evaluate", toy_model, tmp_path / "x.npz").out


@pytest.mark.parametrize("command", ["predict", "explain", "evaluate"])
def test_wrong_input_gets_one_line(refused, toy_model, toy_files, tmp_path, command):
    foreign = written(tmp_path / "foreign.npz", replace(toy.images(2), backbone="other/encoder"))
    assert "foreign.npz: encoded by other/encoder" in refused(command, toy_model, foreign)
    assert "nowhere" in refused(command, toy_model, tmp_path / "nowhere")
    assert "phrases" in refused(command, toy_model, toy_files / "concepts.npz")


def test_fit_never_overwrites_its_input(refused, toy_files, tmp_path):
    assert "would be lost" in refused("fit", toy_files / "train.npz", "-o", toy_files / "train.npz")
    assert "is a folder" in refused("fit", toy_files / "train.npz", "-o", tmp_path)


def test_names_stay_text(fit, cli, tmp_path):
    names = ("=1+1", "[bold]x[/bold]", "\x1b[31mred", "猫", *toy.CLASSES[4:])
    data = written(
        tmp_path / "odd.npz", replace(toy.images(per_class=6, noise=0.05), classes=names)
    )
    out = fit("--set", "holdout.enabled=false", data=data).out
    assert all(name in out for name in ["[bold]x[/bold]", "猫", "\\x1b[31mred"])
    assert ",=1+1," not in cli("predict", tmp_path / "m.whytree", data).out
    assert cli("predict", tmp_path / "m.whytree", data, "--json").json[0]["label"] == "=1+1"


def modules_after(*arguments):
    program = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr));"
        "from whytree.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stderr.split())


def test_light_commands_import_nothing_heavy(toy_model, toy_files):
    heavy = {"torch", "transformers", "openvino", "sklearn", "scipy", "matplotlib"}
    assert not modules_after("--help") & (heavy | {"numpy", "pydantic"})
    for command in ("predict", "explain"):
        modules = modules_after(command, toy_model, toy_files / "test.npz")
        assert "numpy" in modules
        assert not modules & heavy


def test_the_bytes_do_not_depend_on_the_number_of_threads(fit, tmp_path, monkeypatch):
    contents = set()
    for threads in (1, 3):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            fit()
        contents.add((tmp_path / "m.whytree").read_bytes())
    assert len(contents) == 1


def test_classes_too_small_to_hold_out_are_named(fit, tmp_path):
    images = toy.images(per_class=6)
    data = written(tmp_path / "x.npz", images.take(np.arange(13)))
    assert "Untested, for lack of images to hold out: horse." in fit(data=data).out


def test_fit_does_not_replace_a_file_that_is_no_model(refused, toy_files, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    assert "notes.txt" in refused("fit", toy_files / "train.npz", "-o", notes)
    assert notes.read_text() == "mine"
