"""No file that a user wrote is replaced, and a command can be rerun onto its own output."""

import os

from pictures import encoded, put, scene

QUICK = "--method", "probe", "--set", "holdout.enabled=false"


def test_an_input_is_known_under_another_name(refused, tmp_path):
    os.link(put(tmp_path / "a.npz", "vectors"), tmp_path / "twin.npz")
    assert "is an input too" in refused("embed", tmp_path / "a.npz", "-o", tmp_path / "twin.npz")


def test_only_an_output_of_the_same_kind_may_be_replaced(
    cli, refused, toy_model, toy_files, tmp_path
):
    data = toy_files / "test.npz"
    commands = {
        "m.whytree": ("model", "fit", data, *QUICK),
        "e.npz": ("embedding file", "embed", data),
        "m.onnx": ("ONNX export", "export", toy_model, "--head-only"),
        "r.html": ("report", "report", toy_model, data),
        **{f"f.{end}": ("figure", "show", toy_model) for end in ("png", "svg", "pdf")},
    }
    kinds = dict.fromkeys(
        [encoded(scene()), b"# for whytree\nnec: 5\n", b"<!doctype html><title>Mine</title>"]
    )
    for name, (kind, *command) in commands.items():
        output = put(tmp_path / name, "")
        for _ in range(2):
            cli(*command, "-o", output)
        kinds[output.read_bytes()] = kind

    for name, (kind, *command) in list(commands.items())[:5]:
        for content in (content for content, its_kind in kinds.items() if its_kind != kind):
            output = put(tmp_path / name, content)
            assert f"is no whytree {kind}" in refused(*command, "-o", output)
            assert output.read_bytes() == content


def test_an_editable_file_is_replaced_only_while_it_is_untouched(
    cli, refused, toy_model, toy_files, tmp_path, monkeypatch
):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    path, flat = tmp_path / "tree.json", tmp_path / "flat.whytree"
    cli("fit", toy_files / "test.npz", *QUICK, "-o", flat)
    cli("show", flat, "--taxonomy", path)
    first = path.read_text()
    cli("show", toy_model, "--taxonomy", path)
    assert path.read_text() != first
    words = "--source", toy_files / "concepts.npz"
    assert "is not a" in refused("concepts", toy_files / "test.npz", *words, "-o", path)

    monkeypatch.setenv("WHYTREE_CACHE", str(path))  # A cache that cannot be written.
    cli("show", toy_model, "--taxonomy", path)

    path.write_text('["dog", "wolf"]')
    assert "was edited" in refused("show", toy_model, "--taxonomy", path)
    assert path.read_text() == '["dog", "wolf"]'
