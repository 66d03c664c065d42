import shlex
import shutil
from pathlib import Path

import pytest

from whytree.cli import demo

CLASSES = ("aeroplane", "car", "cat")


@pytest.fixture(scope="module")
def few_drawings(tmp_path_factory):
    """A part of the sample. `make demo` runs all of it."""
    folder = tmp_path_factory.mktemp("drawings")
    for name in CLASSES:
        for split, count in [("train", 3), ("test", 1)]:
            (folder / split / name).mkdir(parents=True)
            for file in sorted((demo.SAMPLE / split / name).iterdir())[:count]:
                shutil.copy(file, folder / split / name)
    return folder


def commands_in(output):
    return [shlex.split(line)[2:] for line in output.splitlines() if line.startswith("$ whytree")]


def test_the_sample_is_small_credited_and_free_of_repeats():
    train, test = (list(demo.SAMPLE.glob(f"{split}/*/*")) for split in ("train", "test"))
    assert {one.parent.name for one in train} == {one.parent.name for one in test}
    assert len({one.read_bytes() for one in [*train, *test]}) == len(train) + len(test) > 200
    assert sum(file.stat().st_size for file in demo.SAMPLE.rglob("*.*")) < 3_000_000
    assert "public domain" in (demo.SAMPLE / "README.md").read_text()


def test_the_demo_does_the_whole_job_and_its_commands_can_be_repeated(
    cli, few_drawings, tmp_path, monkeypatch
):
    monkeypatch.setattr(demo, "SAMPLE", few_drawings)
    monkeypatch.chdir(tmp_path)
    outcome = cli("demo")
    output = outcome.out

    assert outcome.err.count("found the splits") == 1
    assert "aeroplane" in Path("whytree-demo/report.html").read_text(encoding="utf-8")
    commands = commands_in(output)
    assert [command[0] for command in commands] == ["fit", *["explain"] * 3, "evaluate", "report"]
    assert cli(*commands[4]).out in output
    for command in commands[1:4]:
        explained = cli(*command).out
        assert explained in output
        assert f"{command[-1]}: {Path(command[-1]).parent.name}" in explained


def test_the_demo_takes_the_users_own_folder(cli, few_drawings, tmp_path):
    results = tmp_path / "my results"
    photos = tmp_path / "photos"
    for name in CLASSES[1:]:
        shutil.copytree(few_drawings / "train" / name, photos / name)
    (photos / "unsorted").mkdir()
    outcome = cli("demo", "--images", photos, "-o", results)

    assert "Held-out accuracy" in outcome.out
    assert outcome.err.count("unsorted: holds no images") == 1
    assert sorted(file.name for file in results.iterdir()) == ["model.whytree", "report.html"]
    assert cli("show", results / "model.whytree", "--json").json["classes"] == list(CLASSES[1:])


def test_a_missing_folder_is_refused_before_anything_is_written(refused, tmp_path):
    assert "nowhere" in refused("demo", "--images", tmp_path / "nowhere", "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_file_in_place_of_the_output_folder_is_refused(refused, tmp_path):
    (tmp_path / "taken").touch()
    assert "Choose another place" in refused("demo", "-o", tmp_path / "taken")
