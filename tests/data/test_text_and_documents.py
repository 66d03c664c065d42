import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pictures import peak_memory, plant, put
from readers import fit, labels_of, rows_of

from whytree import WhytreeError, limits

WORDS = st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), min_size=1, max_size=8)


@pytest.fixture(autouse=True)
def pictures(tmp_path):
    plant(tmp_path, *(f"{number}.png" for number in range(7)))


def table_of(*labels):
    return "path,label\n" + "".join(
        f"{number}.png,{label}\n" for number, label in enumerate(labels)
    )


def labels_in(path):
    return list(labels_of(path).values())


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")],
)
def test_unicode_encodings(tmp_path, encoding, mark, line_end):
    content = (mark + table_of("café crème", "猫").replace("\n", line_end)).encode(encoding)
    assert labels_in(put(tmp_path / "a.txt", content)) == ["café crème", "猫"]


@pytest.mark.parametrize("text", ["é", "nök 1", "café\nGröße\nun “été”", "5 €"])
def test_a_windows_file_is_read_where_its_code_page_makes_no_difference(tmp_path, text):
    labels = text.split("\n")
    assert labels_in(put(tmp_path / "a.txt", table_of(*labels).encode("cp1252"))) == labels


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x1f\x8b\x08\0", "save it as CSV"),
        (b"{\\rtf1 fur}", "not plain text"),
        (b"%PDF-1.7", "not plain text"),
        ("kočka".encode("cp1250"), "code page"),
        ("kırmızı".encode("cp1254"), "code page"),
        ("é é\n猫猫".encode()[:-1], "damaged"),
        ("café\n".encode() + "crème".encode("cp1252"), "damaged"),
        ("path,label\na.jpg,кот\n".encode("cp1251"), "code page.*CSV UTF-8"),
        ("path,label\na.jpg,狗\n".encode("gbk"), "code page"),
        ("しましまの毛\n長いひげ\n".encode("cp932"), "code page"),
    ],
)
def test_what_is_not_text_is_refused(tmp_path, content, cause):
    with pytest.raises(WhytreeError, match=f"a.txt.*{cause}"):
        fit(put(tmp_path / "a.txt", content))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.txt").open("wb") as stream:
        stream.truncate(limits.MAX_TEXT_BYTES + 1)
    with pytest.raises(WhytreeError, match="limit of 256 MiB"):
        fit(tmp_path / "a.txt")


SCALARS = ["NA", "null", "007", "1.0", "1e3", "true", "2020-01-01"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "".join(f"{n}.png: [{scalar}]\n" for n, scalar in enumerate(SCALARS))),
        (
            "a.JSON",
            '{"0.png": "NA", "1.png": "null", "2.png": "007", "3.png": 1.0, "4.png": 1e3, '
            '"5.png": true, "6.png": "2020-01-01"}',
        ),
    ],
)
def test_scalars_stay_text(tmp_path, name, content):
    assert labels_in(put(tmp_path / name, content)) == SCALARS


def test_yaml_with_anchors_and_null(tmp_path):
    content = "0.png: &a {label: no, plant: 1}\n1.png: {<<: *a, plant: 010}\n2.png: {plant: x}\n---"
    rows = rows_of(put(tmp_path / "a.yml", content + "\n"), groups="plant")
    assert [(row.label, row.group) for row in rows] == [("no", "1"), ("no", "010"), (None, "x")]
    assert labels_in(put(tmp_path / "a.yml", "0.png: a\n1.png: null\n2.png:")) == ["a", None, None]


def test_a_config_keeps_class_names_as_text(cli, toy_files, tmp_path):
    text = "method: probe\nholdout: {enabled: no}\ncleaning: {allowed_names: [no, 1.10, 007]}"
    config, model = put(tmp_path / "a.yaml", text), tmp_path / "m"
    cli("fit", toy_files / "train.npz", "--config", config, "-o", model)
    assert '["no","1.10","007"]' in re.sub(r"[\s\\]", "", model.read_text("latin-1"))


def test_json_lines(tmp_path):
    line = '{"path": "0.png", "label": 1}\r\n\r\n'
    assert labels_in(put(tmp_path / "a.jsonl", line)) == ["1"]
    assert labels_in(put(tmp_path / "a.json", line + '{"path": "1.png", "label": 2}')) == ["1", "2"]


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(30)
)
ALIAS_CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1000))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", "[" * 200_000, "nests deeper"),
        ("a.json", "[" * 101 + "]" * 101, "nests deeper"),
        ("a.yaml", "[" * 200_000, "(nests deeper|nesting depth)"),
        ("a.yaml", "&a [*a]", "nests deeper"),
        ("a.yaml", ALIAS_CHAIN, "nests deeper"),
        ("a.yaml", ALIAS_BOMB, "expands to more"),
        ("a.yaml", "!!python/object/apply:print [hello]", "tag .* is not read"),
        ("a.yaml", "cat: [a]\ncat: [b]", "line 2: the key 'cat' appears twice"),
        ("a.json", '{"cat": 1, "cat": 2}', "'cat' appears twice"),
        ("a.yaml", "a: 1\n---\nb: 2", "2 YAML documents"),
        ("a.yaml", "a:\n\t- b", "line 2: not valid YAML"),
        ("a.json", '["a",\n]', "not valid JSON"),
        ("a.json", " ", "is empty"),
        ("a.yaml", "Apple:\n  Gala\n  Fuji", "line 2: .*lines without a dash"),
        ("a.yaml", "- size #2 button", "line 1: .*would leave only 'size'"),
        ("a.yaml", f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 2000}]", "expands to more"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_are_named_and_small(tmp_path, monkeypatch, name, content, cause):
    monkeypatch.setattr(limits, "MAX_YAML_VALUES", 50_000)
    path = put(tmp_path / name, content)
    rows_of(tmp_path / "0.png")  # So that nothing is imported while the memory is measured.

    def refuse():
        with pytest.raises(WhytreeError, match=f"{name}.*{cause}"):
            rows_of(path)

    assert peak_memory(refuse) < 20e6


@given(
    st.lists(WORDS.filter(lambda word: word == word.strip()), min_size=1, max_size=7),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
)
def test_documents_come_back_as_written(tmp_path, words, encoding):
    content = [{"path": f"{n}.png", "label": "x", "plant": word} for n, word in enumerate(words)]
    texts = {
        "a.json": json.dumps(content, ensure_ascii=False),
        "a.yaml": yaml.safe_dump(content, allow_unicode=True),
    }
    for name, text in texts.items():
        rows = rows_of(put(tmp_path / name, text.encode(encoding)), groups="plant")
        assert [row.group for row in rows] == words
