"""No file that a user wrote is replaced, and a command can be rerun onto its own output."""

import os

import pytest
from matplotlib.figure import Figure
from PIL import Image

from whytree import WhytreeError
from whytree.files import check_writable, write_editable

KINDS = ("model", "embedding file", "ONNX export", "report", "figure")


def test_an_input_is_known_under_another_name(tmp_path):
    (tmp_path / "marks.csv").write_text("image,red\n")
    os.link(tmp_path / "marks.csv", tmp_path / "twin.csv")
    with pytest.raises(WhytreeError, match="is an input too"):
        check_writable(tmp_path / "twin.csv", inputs=[None, "builtin", tmp_path / "marks.csv"])


def test_only_an_output_of_the_same_kind_may_be_replaced(cli, toy_model, toy_files, tmp_path):
    cli("export", toy_model, "--head-only", "-o", tmp_path / "m.onnx")
    cli("report", toy_model, toy_files / "test.npz", "-o", tmp_path / "r.html")
    files = {toy_model: "model", toy_files / "test.npz": "embedding file"}
    files |= {tmp_path / "m.onnx": "ONNX export", tmp_path / "r.html": "report"}
    for name in ("f.png", "f.svg", "f.pdf"):
        Figure(figsize=(1, 1)).savefig(tmp_path / name)
        files[tmp_path / name] = "figure"
    Image.new("RGB", (9, 9)).save(tmp_path / "photo.png")
    (tmp_path / "config.yaml").write_text("# for whytree\nnec: 5\n")
    (tmp_path / "page.html").write_text("<!doctype html><title>Mine</title>")
    files |= {tmp_path / name: None for name in ("photo.png", "config.yaml", "page.html")}
    (tmp_path / "empty").touch()

    for kind in KINDS:
        check_writable(tmp_path / "empty", kind=kind)
        for path, its_kind in files.items():
            if kind == its_kind:
                check_writable(path, kind=kind)
            else:
                with pytest.raises(WhytreeError, match=f"is no whytree {kind}"):
                    check_writable(path, kind=kind)


def test_an_editable_file_is_replaced_only_while_it_is_untouched(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    path = tmp_path / "tree.yaml"
    write_editable(path, "- cat\n", "taxonomy")
    write_editable(path, "- dog\n", "taxonomy")
    with pytest.raises(WhytreeError, match="not a concept list"):
        write_editable(path, "[]", "concept list")

    monkeypatch.setenv("WHYTREE_CACHE", str(path))  # A cache that cannot be written.
    write_editable(path, "- dog\n", "taxonomy")

    path.write_text("- dog\n- wolf\n")
    with pytest.raises(WhytreeError, match="was edited"):
        write_editable(path, "- dog\n", "taxonomy")
    assert path.read_text() == "- dog\n- wolf\n"
