"""`whytree download`, from a server on loopback. No official address is ever contacted."""

import hashlib
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml
from PIL import Image
from servers import Answer, ScriptedServer


def paint(colour):
    Image.new("RGB", (32, 32), colour).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


FILES = {
    f"paint-1.0/{split}/{name}/{shade}.png": paint(colour)
    for split, shades in (("train", (150, 200, 250)), ("test", (180,)))
    for shade in shades
    for name, colour in (("red", (shade, 0, 0)), ("green", (0, shade, 0)))
}


def as_tar(files):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def as_zip(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


TAR = as_tar(FILES)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1", prepend=",")
    with ScriptedServer() as scripted:
        yield scripted
        scripted.shutdown()


@pytest.fixture
def command(server, tiny_encoder, tmp_path):
    def make(content=TAR, name="paint.tgz", checksum="md5"):
        file = {"url": f"{server.url}/{name}", checksum: hashlib.new(checksum, content).hexdigest()}
        (catalogue := tmp_path / "catalogue.json").write_text(json.dumps({"paint": [file]}))
        output = "-o", tmp_path / "data"
        return "download", "paint", *output, "--catalogue", catalogue, *tiny_encoder

    return make


def test_a_download_is_all_that_an_experiment_needs(cli, command, server, tmp_path):
    server.answers = [Answer(content := as_zip(FILES))]
    cli(*command(content, "paint.zip", "sha256"))
    cli(*command(content, "paint.zip", "sha256"))
    assert len(server.requests) == 1
    runs = [{"name": "probe", "settings": {"method": "probe"}}]
    (file := tmp_path / "e.json").write_text(json.dumps({"datasets": ["paint"], "runs": runs}))
    assert "100.0" in cli("experiment", file, "--data", tmp_path / "data", "-o", tmp_path / "o").out


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer("<p>Sign in</p>"), "not have the published checksum"),
        (Answer("", 404), "404"),
        (Answer(TAR[:99], headers={"Content-Length": len(TAR)}), "download failed"),
    ],
)
def test_a_wrong_file_leaves_nothing(answer, message, refused, command, server, tmp_path):
    server.answers = [answer]
    assert message in refused(*command())
    assert not any(map(Path.is_file, (tmp_path / "data").rglob("*")))


def test_a_file_that_was_got_another_way_is_checked_and_kept(
    cli, refused, command, server, tmp_path
):
    (file := tmp_path / "data" / "downloads" / "paint" / "paint.tgz").parent.mkdir(parents=True)
    file.write_bytes(b"mine")
    server.answers = [Answer("", 404)]
    assert str(file) in refused(*command())
    assert file.read_bytes() == b"mine"
    file.write_bytes(TAR)
    cli(*command())
    assert len(server.requests) == 1


def test_an_archive_cannot_write_outside_its_folder(refused, command, server, tmp_path):
    server.answers = [Answer(content := as_tar({"../../outside.txt": b"x"}))]
    assert "cannot be unpacked" in refused(*command(content))
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["downloads"]


def test_a_mistake_in_the_name_or_the_catalogue_is_named(refused, command, server, tmp_path):
    _, _, *rest = command()
    assert "Choose from: paint." in refused("download", "pint", *rest)
    (tmp_path / "catalogue.json").write_text(json.dumps({"paint": [{"url": f"{server.url}/a"}]}))
    assert "paint > 1: it needs a sha256" in refused("download", "paint", *rest)
    assert not server.requests


def test_the_shipped_catalogue_names_the_experiments_data_sets(refused, tmp_path):
    known = yaml.safe_load((Path(__file__).parents[2] / "experiments/datasets.yaml").read_text())
    offered = refused("download", "unheard-of", "-o", tmp_path).partition("Choose from: ")[2]
    assert set(offered.rstrip(".").split(", ")) <= known.keys()
