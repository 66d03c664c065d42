"""Untidy data and faults, through the command line and the real encoder."""

import io
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import unicodedata

import numpy as np
import pillow_heif
import pytest
from pictures import encoded, put, scene, shape
from PIL import Image

from whytree.cli.main import main

# Names that tell the encoder nothing.
CLASSES = {"ok": "disc", "nök": "square", "type_7b": "triangle"}
QUICK = ("--set", "holdout.enabled=false")


def photos(root, seeds, classes=tuple(CLASSES)):
    for name in classes:
        for seed in seeds:
            put(root / name / f"{seed}.png", encoded(shape(CLASSES[name], seed)))
    return root


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """Three classes of four pictures, and the model fitted on them."""
    home = tmp_path_factory.mktemp("clean")
    folder, model = photos(home / "photos", range(4)), home / "model.whytree"
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(folder), "-o", str(model), *QUICK])
    return folder, model


def test_thirty_pictures_and_no_network_give_readable_reasons(cli, clean, tmp_path, monkeypatch):
    attempts = []

    def unreachable(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", unreachable)
    monkeypatch.setattr(socket.socket, "connect", unreachable)
    printed = cli("fit", photos(tmp_path / "photos", range(10)), "-o", tmp_path / "m").out
    assert not attempts
    assert "Held-out accuracy: 100.0%" in printed
    for name, looks in zip(CLASSES, ["red|round", "green|square", "blue|triangular"], strict=True):
        assert re.search(rf"{name}: .*\b({looks})\b", printed)


def test_each_picture_gets_its_own_reasons_and_they_add_up(cli, clean):
    pictures = [clean[0] / "ok" / name for name in ("0.png", "1.png")]
    steps = [one["path"][0] for one in cli("explain", clean[1], *pictures, "--json").json]
    for step in steps:
        total = sum(reason["contribution"] for reason in step["reasons"])
        assert step["score"] == pytest.approx(step["bias"] + step["unexplained"] + total, abs=1e-4)
    top = steps[0]["reasons"][0]
    (other,) = (reason for reason in steps[1]["reasons"] if reason["concept"] == top["concept"])
    assert top["weight"] == other["weight"]
    assert top["contribution"] != other["contribution"]


def test_a_new_process_gives_the_same_probabilities(cli, clean):
    command = ["predict", str(clean[1]), str(clean[0]), "--json"]
    run = subprocess.run([sys.executable, "-m", "whytree", *command], capture_output=True)
    assert json.loads(run.stdout) == cli(*command).json


def test_a_littered_folder_gives_the_same_model_as_its_clean_twin(cli, refused, clean, tmp_path):
    root = shutil.copytree(clean[0], tmp_path / "download" / "photos")
    stray = encoded(shape("disc", 99), "JPEG")
    for name in (".ipynb_checkpoints/a.jpg", "ok/.ipynb_checkpoints/a.jpg", "__MACOSX/ok/a.jpg"):
        put(root / name, stray)
    for name in (".DS_Store", "ok/._0.png", "ok/Thumbs.db", "ok/notes.txt", "only text/a.txt"):
        put(root / name, "litter")
    put(root / "ok" / "1 half.jpg", stray[: len(stray) // 2])
    put(root / "type_7b" / "0 empty.jpg", "")
    put(root / "cover.jpg", stray)
    (root / "empty").mkdir()
    (root / "ok" / "loop").symlink_to(root)
    (root / "ok" / "2.png").rename(root / "ok" / "2.HEIC")
    (root / "ok" / "3.png").rename(root / "ok" / "3")
    (root / "nök").rename(root / unicodedata.normalize("NFD", "nök"))
    (root / "type_7b").symlink_to((root / "type_7b").rename(tmp_path / "elsewhere"))

    said = cli("fit", root.parent, "-o", tmp_path / "m", *QUICK).err
    # The files differ, as the card counts the unreadable pictures.
    ours, twin = (cli("explain", model, clean[0], "--json") for model in (tmp_path / "m", clean[1]))
    assert ours.json == twin.json
    for named in ("1 half.jpg", "0 empty.jpg", "skipped 2 ", "only text: ", "empty: ", "loop: "):
        assert named in said
    for unnamed in ("ipynb", "MACOSX", "._0", "DS_Store", "Thumbs", "notes"):
        assert unnamed not in said
    assert "1 half.jpg" in refused("fit", root, "-o", tmp_path / "m", "--strict")


def test_a_spreadsheets_table_gives_the_same_model_as_the_folder(cli, clean, tmp_path):
    shutil.copytree(clean[0], tmp_path / "photos")
    rows = [f"{name};photos\\{name}\\{seed}.png" for seed in (3, 1, 0, 2) for name in CLASSES]
    text = "\r\n".join(["Our photos;", ";", "Class;File Name", *rows, ";"])
    cli("fit", put(tmp_path / "labels.csv", text.encode("utf-16")), "-o", tmp_path / "m", *QUICK)
    assert (tmp_path / "m").read_bytes() == clean[1].read_bytes()


def test_splits_are_used_as_such_and_a_leak_is_named(cli, clean, tmp_path):
    shutil.copytree(clean[0], tmp_path / "train")
    photos(tmp_path / "test", [3])
    put(tmp_path / "test/ok/new.png", encoded(scene()))
    outcome = cli("fit", tmp_path, "-o", tmp_path / "m", *QUICK)
    assert "train (12 images) and test (4 images)" in outcome.err
    assert "fitted on 3 of these 4 images" in outcome.err
    assert (tmp_path / "m").read_bytes() == clean[1].read_bytes()
    assert cli("evaluate", tmp_path / "m", tmp_path, "--json").json["images"] == 1


def test_test_classes_are_matched_by_name(cli, clean, tmp_path):
    photos(tmp_path, [4], ["nök", "type_7b"])
    (tmp_path / "type_7b").rename(tmp_path / "Type 7b")
    per_class = cli("evaluate", clean[1], tmp_path, "--json").json["per_class"]
    assert per_class == {"nök": 1, "ok": None, "type_7b": 1}
    assert "untested" in cli("evaluate", clean[1], tmp_path).out.lower()


def test_too_little_structure_is_refused_with_the_layout(refused, tmp_path):
    photos(tmp_path, [0, 1], ["ok"])
    for folder in (tmp_path / "ok", tmp_path):
        assert "photos/cat/1.jpg" in refused("fit", folder, "-o", tmp_path / "m")


def test_one_picture_saved_in_many_ways_has_one_embedding(cli, clean, tmp_path):
    picture, sideways, heic = shape("triangle", 4), Image.Exif(), io.BytesIO()
    sideways[0x0112] = 6
    pillow_heif.from_pillow(picture).save(heic, quality=100, chroma=444)
    files = {
        "a.png": encoded(picture),
        "b.png": encoded(picture.transpose(Image.Transpose.ROTATE_90), exif=sideways),
        "c.jpg": encoded(picture.convert("CMYK"), "JPEG", quality=100),
        "d.heic": heic.getvalue(),
    }
    paths = [put(tmp_path / name, content) for name, content in files.items()]
    cli("embed", *paths, "-o", tmp_path / "x.npz")
    vectors = np.load(tmp_path / "x.npz")["embeddings"]
    assert (vectors @ vectors[0]).min() > 0.98
    predictions = cli("predict", clean[1], tmp_path / "x.npz", "--json").json
    assert [(p["id"], p["label"]) for p in predictions] == [(str(p), "type_7b") for p in paths]


def test_predictions_can_be_read_back_as_labels(cli, clean, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clean[0] / "ok" / "0.png", "=1+1, 'é'.png")
    table = cli("predict", clean[1], "=1+1, 'é'.png").out
    assert table.splitlines()[1].startswith("\"'=1+1")
    result = cli("evaluate", clean[1], put(tmp_path / "again.csv", table), "--json").json
    assert (result["images"], result["accuracy"], result["skipped"]) == (1, 1, 0)


# A file size limit stops the write part of the way through, with an error and a signal.
WITH_A_FAULT = """
import json, resource, signal, sys
from whytree.cli.main import main
signal.signal(signal.SIGXFSZ, {handler})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
main(json.loads(sys.argv[1]))
"""


@pytest.mark.parametrize(
    ("handler", "status"),
    [
        ("signal.SIG_IGN", 2),
        ("signal.default_int_handler", 130),
        ("signal.SIG_DFL", -signal.SIGXFSZ),
    ],
    ids=["full disk", "Ctrl-C", "kill"],
)
def test_a_fault_while_saving_leaves_the_old_model(cli, toy_files, tmp_path, handler, status):
    model = tmp_path / "model.whytree"
    fit = ["fit", str(toy_files / "train.npz"), "--method", "probe", "-o", str(model), *QUICK]
    cli(*fit, "--shots", 2)
    before = model.read_bytes()
    script = WITH_A_FAULT.format(handler=handler)
    run = subprocess.run([sys.executable, "-Bc", script, json.dumps(fit)], capture_output=True)
    assert run.returncode == status, run.stderr
    assert b"Traceback" not in run.stderr
    assert model.read_bytes() == before
    drafts = [path.stat().st_size for path in tmp_path.iterdir() if path != model]
    assert drafts == ([1000] if status < 0 else [])
    cli(*fit)
    assert model.read_bytes() != before
