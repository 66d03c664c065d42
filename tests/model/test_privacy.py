"""What someone who is sent a model, an export or a report can learn from it."""

import hashlib
import shutil
from pathlib import Path

import by_hand
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from tiny_encoders import tiny_clip

FORMAT_2 = Path(__file__).parents[1] / "formats" / "2"
ON_TORCH = ("--set", "encoder.runtime=torch")
PATIENTS = [f"telltale-patient-{number}" for number in range(8)]


def speckles(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (32, 32, 3), np.uint8))


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Move to a machine of this name, which has a cache folder of its own."""

    def move(name):
        monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / name))

    move("home")
    return move


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    """Every kind of file that a fit reads, each under a name that must not leave."""
    folder = tmp_path_factory.mktemp("telltale-folder")
    tiny_clip(folder / "telltale-encoder")
    tiny_clip(folder / "telltale-reader")
    (folder / "telltale-others").mkdir()
    speckles(50).save(folder / "telltale-others" / "telltale.png")
    table, marks = ["image,label,split,patient"], ["image,round"]
    for number in range(20):
        kind, name = ("disc", "square")[number % 2], f"telltale-{number}.png"
        speckles(number).save(folder / name)
        patient = PATIENTS[number % 8] if number < 18 else "new"
        table.append(f"{name},{kind},{'train' if number < 16 else 'test'},{patient}")
        marks += [f"{name},{'yes' if kind == 'disc' else 'no'}"] * (number < 16)
    texts = {
        "telltale-table.csv": table,
        "telltale-test.csv": [table[0], *table[17:]],
        "telltale-marks.csv": marks,
        "telltale-concepts.txt": ["round", "red", "corners", "blue"],
        "telltale-tree.yaml": ["shapes: [disc, square]"],
    }
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines))
    return folder


def fit_flags(clinic):
    return (
        *("--backbone", clinic / "telltale-encoder", "--groups", "patient", *ON_TORCH),
        *("--concepts", clinic / "telltale-concepts.txt"),
        *("--none-of-these", clinic / "telltale-others"),
        *("--set", "llm.base_url=http://telltale-server.invalid/v1"),
        *("--set", f"llm.model={clinic / 'telltale.gguf'}"),
        *("--set", "conceptnet.api=http://telltale-words.invalid"),
    )


def plain_digest(name):
    return hashlib.sha256(name.encode()).digest()[:8]


def assert_tells_nothing(*files):
    for file in files:
        content = file.read_bytes()
        assert b"telltale" not in content, file.name
        assert not any(plain_digest(name) in content for name in PATIENTS), file.name


def test_no_name_leaves_in_a_model_an_export_or_a_report(cli, clinic, machine, tmp_path):
    table, model = clinic / "telltale-table.csv", tmp_path / "m"
    own = ("--marks", clinic / "telltale-marks.csv", "--nec", 2)
    tree = ("--set", f"hierarchy.taxonomy={clinic / 'telltale-tree.yaml'}")
    cli("fit", table, *fit_flags(clinic), *own, *tree, "-o", model)
    cli("fit", table, "--from", model, *ON_TORCH, "-o", tmp_path / "refit")
    cli("edit", model, "--rename", "disc=circle", *ON_TORCH, "-o", tmp_path / "edited")
    cli("export", model, "-o", tmp_path / "whole.onnx")
    cli("export", model, "--head-only", "-o", tmp_path / "head.onnx")
    reader = ("--method", "lf-cbm", "--concept-backbone", clinic / "telltale-reader")
    quick = (
        "--set",
        "holdout.enabled=false",
        "--set",
        "lf_cbm.min_fidelity=-1",
        "--set",
        "lf_cbm.class_similarity=1",
    )
    cli("fit", table, *fit_flags(clinic), *reader, *quick, "-o", tmp_path / "lf")
    speckles(99).save(photo := tmp_path / "new.png")  # A page names the images that it shows.
    cli("report", model, photo, "--heat-maps", 0, "-o", tmp_path / "r.html")
    written = [path for path in tmp_path.iterdir() if path.is_file()]
    assert len(written) == 8
    assert_tells_nothing(*written)


def test_elsewhere_a_model_needs_its_encoder_and_knows_no_group(
    cli, refused, clinic, machine, tmp_path
):
    table, test = clinic / "telltale-table.csv", clinic / "telltale-test.csv"

    def fitted(name):
        cli("fit", table, *fit_flags(clinic), "--method", "probe", "-o", tmp_path / name)
        return (tmp_path / name).read_bytes()

    def evaluated(data, *flags):
        outcome = cli("evaluate", tmp_path / "m", data, "--json", *ON_TORCH, *flags)
        return outcome.json["same_group"], "only the machine that fitted" in outcome.err

    assert fitted("m") == fitted("again")
    assert evaluated(test) == (2, False)

    machine("abroad")
    assert "--backbone" in refused("evaluate", tmp_path / "m", test)
    copy = ("--backbone", shutil.copytree(clinic / "telltale-encoder", tmp_path / "copy"))
    assert evaluated(test, *copy) == (0, True)
    assert evaluated(table, *copy) == (2, True)
    fitted("theirs")
    ours, theirs = (load_file(tmp_path / name)["provenance.groups"] for name in ("m", "theirs"))
    assert len(ours) == 8
    assert not np.isin(ours, theirs).any()


def test_a_format_2_model_knows_its_groups_but_no_longer_tells_them(cli, machine, tmp_path):
    """The stored model has no groups, so they are put in as format 2 held them."""
    header, tensors = by_hand.read(FORMAT_2 / "model.whytree")
    tensors["provenance.groups"] = np.frombuffer(b"".join(map(plain_digest, PATIENTS)), "<u8")
    header["card"]["settings"]["llm"]["base_url"] = "http://telltale-server.invalid/v1"
    old = by_hand.write(tmp_path / "old", header, tensors)
    shutil.copy(FORMAT_2 / "concepts.yaml", tmp_path)

    cli("edit", old, "--rename", "aeroplane=plane", "-o", edited := tmp_path / "edited")
    cli("fit", FORMAT_2 / "images.npz", "--from", old, "-o", refit := tmp_path / "refit")
    assert_tells_nothing(edited, refit)
    for name in (b"cat/01.jpg", b"marks.csv", b"concepts.yaml"):
        assert [name in file.read_bytes() for file in (old, edited, refit)] == [True, False, False]

    vectors, groups = np.random.default_rng(0).normal(size=(3, 768)), [*PATIENTS[:2], "new"]
    new = tmp_path / "new.npz"
    np.savez(new, embeddings=vectors, labels=[0] * 3, classes=["cat"], groups=groups)
    for model in (old, edited):
        result = cli("evaluate", model, new, "--set", "groups=patient", "--json").json
        assert result["same_group"] == 2
