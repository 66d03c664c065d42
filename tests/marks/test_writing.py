"""Answers go into the user's own table. `ask --llm` writes them here, from a scripted server."""

import codecs
import csv
import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from pictures import encoded, put, scene
from readers import fit, marks_of
from servers import ScriptedServer, completion

from whytree import WhytreeError

pytestmark = pytest.mark.filterwarnings("ignore::whytree.WhytreeWarning")

NAMES = ("ash/1.png", "ash/2.png", "oak/1.png", "oak/3.png")
ODD_NAMES = ("ash/=b, c.jpg", "ash/0", 'ash/é;"x".png', "oak/'+d.jpg", "oak/photo", "oak/e\r=f.jpg")
PICTURES = [encoded(scene(seed)) for seed in range(len(ODD_NAMES))]
HASHES = [hashlib.sha256(content).hexdigest() for content in PICTURES]


def plant(root, names):
    for name, content in zip(names, PICTURES, strict=False):
        put(root / name, content)
    return root


@pytest.fixture(scope="module")
def server():
    server = ScriptedServer()
    server.answers = [completion("No.")]
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def model(tmp_path_factory, server):
    home = tmp_path_factory.mktemp("model")
    settings = {"parts.enabled": False, "llm.base_url": server.url, "llm.model": "tiny"}
    words = put(home / "words.txt", "moss\nbark")
    return fit(plant(home / "photos", NAMES), "tree", concepts=words, **settings)


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    plant(Path("photos"), NAMES)


def ask(model, path, concept="moss", data="photos"):
    """Have every open question about the concept answered with no."""
    return model.ask(data, marks=path, concept=concept, count=9, llm=True)


def test_an_answer_goes_into_the_row_that_its_image_has_and_all_else_is_kept(model):
    rows = '"café; two\nlines";3.png;X\r\n;2.png;0,5\r\n;oak/1.png;\r\n'
    path = put(Path("marks.csv"), f"My marks\r\nnote;image;Moss\r\n{rows}".encode("utf-16"))
    ask(model, path)
    ask(model, path, "=bark")
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    assert path.read_text("utf-8-sig").splitlines() == [
        "My marks",
        "note;image;Moss;'=bark;sha256",
        '"café; two',
        f'lines";3.png;X;no (model);{HASHES[3]}',
        f";2.png;0,5;no (model);{HASHES[1]}",
        f";oak/1.png;no (model);no (model);{HASHES[2]}",
        f";photos/ash/1.png;no (model);no (model);{HASHES[0]}",
    ]


@pytest.mark.parametrize("content", [None, "", "\ufeff\r\n", "image\n", "image;moss\n"])
def test_a_table_without_marks_takes_them(model, content):
    path = Path("a.csv") if content is None else put(Path("a.csv"), content)
    assert len(ask(model, path)) == len(NAMES)
    assert marks_of("photos", path) == {name: {"moss": "no (model)"} for name in NAMES}


@pytest.mark.parametrize(
    ("name", "concept", "cause"),
    [("a.xlsx", "moss", "Save it as CSV"), ("a.csv", "note", "blurred")],
)
def test_a_refusal_changes_nothing(model, name, concept, cause):
    content = "image,moss,note\n3.png,yes,blurred\n"
    path = put(Path(name), content)
    with pytest.raises(WhytreeError, match=f"{name}.*{cause}"):
        ask(model, path, concept)
    assert path.read_text() == content


def test_a_models_answer_never_replaces_one_given_meanwhile(model, server, monkeypatch):
    def after_a_person(_):
        with suppress(FileExistsError), open("a.csv", "x") as table:
            table.write("image,moss\n3.png,yes\n")
        return completion("No.")

    monkeypatch.setattr(server, "answers", [after_a_person])
    monkeypatch.setenv("WHYTREE_CACHE", str(Path("cache").absolute()))  # It has no saved replies.
    assert len(ask(model, "a.csv")) == len(NAMES)
    cells = [own["moss"] for _, own in sorted(marks_of("photos", "a.csv").items())]
    assert cells == ["no (model)"] * 3 + ["yes"]


def test_writers_at_once_lose_nothing(model):
    path, concepts = Path("new/a.tsv"), ["fur", "wings", "fins", "scales"]
    with ThreadPoolExecutor(len(concepts)) as pool:
        list(pool.map(lambda concept: ask(model, path, concept), concepts))
    expected = dict.fromkeys(concepts, "no (model)")
    assert marks_of("photos", path) == dict.fromkeys(NAMES, expected)
    assert path.read_text().startswith("image\t")


def test_odd_names_and_concepts_are_read_back(model):
    concepts = ["target", "-1 leg", "a;b", "a|c", "image", 'x "y", z', "no"]
    for concept in concepts:
        ask(model, "a.csv", concept, plant(Path("odd"), ODD_NAMES))
    expected = dict.fromkeys(concepts, "no (model)")
    assert marks_of("odd", "a.csv") == dict.fromkeys(ODD_NAMES, expected)


def test_a_new_table_starts_with_the_marks_that_the_model_holds(server):
    rows = "ash/1.png,yes @ 35 26 @ 20 20 30 30 (check),\nash/2.png,no,\noak/3.png,,yes\n"
    settings = {"parts.enabled": False, "llm.base_url": server.url, "llm.model": "tiny"}
    table = put(Path("old.csv"), "image,moss,label: Oak\n" + rows)
    ask(fit("photos", "tree", table, concepts=put(Path("a.txt"), "bark"), **settings), "new.csv")
    with open("new.csv", newline="") as stream:
        written = {row["image"]: row for row in csv.DictReader(stream)}
    assert written["photos/ash/1.png"]["moss"] == "yes @ 35 26 @ 20 20 30 30 (check)"
    assert written["photos/ash/2.png"]["moss"] == "no"
    assert written["photos/oak/3.png"]["label: Oak"] == "yes"
