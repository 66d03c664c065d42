"""Against the real WordNet 3.0, such as Debian's wordnet-base."""

import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whytree import WhytreeError, WhytreeWarning


@pytest.fixture
def wordnet(listed):
    try:
        listed("wordnet-bank", settings={"wordnet.bank_size": 1})
    except WhytreeError as error:
        if "is not installed" not in str(error):
            raise
        pytest.skip("needs WordNet")


@pytest.mark.usefixtures("wordnet")
def test_a_class_gets_its_parts_its_inherited_parts_and_its_kinds(listed, embeddings, encoded):
    looks = encoded("a photo of an animal.", "a photo of a machine.")
    data = embeddings(["Cats", "type_7b"], looks)
    with pytest.warns(WhytreeWarning, match="no noun for 'type_7b'"):
        found = listed("wordnet", settings={"wordnet.kinds": 2}, data=data)["Cats"]
    assert found.index("feline") < found.index("paw") < found.index("tail")
    assert "carnivore" in found
    assert not {"placental", "organism", "cell"} & set(found)


@pytest.mark.usefixtures("wordnet")
def test_the_images_choose_among_a_names_senses(node_names, encoded):
    looks = ["a stork", "a winch", "a heron in a marsh", "a digger on a building site"]
    stork, winch, heron, digger = encoded(*looks)
    classes, settings = ["crane", "stork", "winch"], {"naming.source": "wordnet"}
    assert node_names([[0, 1], 2], classes, [heron, stork, winch], settings)[1] == "wading bird"
    assert node_names([[0, 2], 1], classes, [digger, stork, winch], settings)[1] == "lifting device"


@pytest.mark.usefixtures("wordnet")
def test_nodes_take_the_narrowest_kind_that_sets_them_apart(node_names):
    classes = ["cat", "dog", "truck", "automobile", "type_7b", "horse", "bicycle", "frog"]
    nested, settings = [[[0, 1], 7], [2, 3], [4, 6], 5], {"naming.source": "wordnet"}
    names = node_names(nested, classes, settings=settings, backbone="")
    # The first would be "vertebrate", were its sibling not a horse.
    assert names[1:] == ("cat, frog and dog", "motor vehicle", "type 7b and bicycle", "carnivore")


@pytest.mark.usefixtures("wordnet")
def test_the_bank_holds_common_things_and_adjectives(listed, tiny_images):
    words = set(listed("wordnet-bank", settings={"wordnet.bank_size": 400}, data=tiny_images)["*"])
    assert len(words) == 400
    assert {"table", "tree", "white", "small"} <= words
    assert not {"time", "idea", "two"} & words


@pytest.mark.usefixtures("wordnet")
@pytest.mark.filterwarnings("ignore:WordNet has no noun")
def test_a_source_that_gives_nothing_is_an_error(listed):
    with pytest.raises(WhytreeError, match="No concepts for these classes come from wordnet"):
        listed("wordnet", ["nok", "type_7b"])


FILES = {
    "index.noun": b"dog n 1 1 @ 1 0 00000000\n",
    "data.noun": b"00000000 05 n 01 dog 0 001 @ 00000053 n 0000 | a pet\n"
    b"00000053 05 n 01 canine 0 000 | a kind\n",
}


@pytest.mark.filterwarnings("ignore:WordNet has no noun")
def test_nltks_zip_file_is_read_where_it_lies(tmp_path, listed, monkeypatch):
    path = tmp_path / "corpora" / "wordnet.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in FILES.items():
            archive.writestr(f"wordnet/{name}", content)
    monkeypatch.delenv("WNSEARCHDIR", raising=False)
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    for place in (None, path, path.parent):
        assert listed("wordnet", settings={"wordnet.folder": place})["dog"] == ["canine"]
    with pytest.raises(WhytreeError, match="cntlist.rev: is missing"):
        listed("wordnet-bank")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(WhytreeError, match="wordnet.zip: is missing or damaged"):
        listed("wordnet")


@given(st.sampled_from(list(FILES)), st.integers(0, 90), st.integers(0, 9), st.binary(max_size=3))
@pytest.mark.filterwarnings("ignore:WordNet has no noun")
def test_a_damaged_database_gives_kinds_or_one_line(
    tmp_path, listed, tiny_images, name, start, cut, junk
):
    start %= len(FILES[name])
    damaged = FILES[name][:start] + junk + FILES[name][start + cut :]
    for file, content in (FILES | {name: damaged}).items():
        (tmp_path / file).write_bytes(content)
    try:
        lines = listed("wordnet", settings={"wordnet.folder": tmp_path}, data=tiny_images)["dog"]
    except WhytreeError as error:
        lines = re.findall(r"(?s)(?:\.noun: is missing|^No concepts).*", str(error))
    assert [line for line in lines if "\n" not in line] == lines != []


def test_a_missing_or_damaged_wordnet_is_named(tmp_path, listed):
    here = {"wordnet.folder": tmp_path}
    with pytest.raises(WhytreeError, match="holds no data.noun. Install WordNet"):
        listed("wordnet", settings=here)
    (tmp_path / "index.noun").write_text("cat n 1 1 @ 1 0 00000002\n")
    (tmp_path / "data.noun").write_text("00000000 05 n 01 dog 0 000 | a pet\n")
    with pytest.raises(WhytreeError, match="data.noun: is missing or damaged"):
        listed("wordnet", settings=here)
