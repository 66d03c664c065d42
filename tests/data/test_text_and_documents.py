import json
import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pictures import peak_memory, put
from readers import read_concept_file, read_document

from whytree import WhytreeError, limits

TEXT = "café crème\n猫\n"
WORDS = st.text(st.characters(exclude_categories=["C", "Z"]) | st.just(" "), max_size=8)
DOCUMENTS = st.recursive(
    WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=8
)


def read_text(path):
    return "".join(f"{phrase}\n" for phrase, _ in read_concept_file(path))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("utf-8", "\ufeff"), ("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff")],
)
def test_unicode_encodings(tmp_path, encoding, mark, line_end):
    content = (mark + TEXT.replace("\n", line_end)).encode(encoding)
    assert read_text(put(tmp_path / "a.txt", content)) == TEXT


@pytest.mark.parametrize("text", ["é", "nök 1", "café\nGröße\nun “été”", "5 €"])
def test_a_windows_file_is_read_where_its_code_page_makes_no_difference(tmp_path, text):
    assert read_text(put(tmp_path / "a.txt", text.encode("cp1252"))) == text + "\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04\x14\0", "save it as CSV"),
        (b"{\\rtf1 fur}", "not plain text"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\0", "not plain text"),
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
        read_text(put(tmp_path / "a.txt", content))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "a.txt").open("wb") as stream:
        stream.truncate(limits.MAX_TEXT_BYTES + 1)
    with pytest.raises(WhytreeError, match="limit of 256 MiB"):
        read_text(tmp_path / "a.txt")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "no: [NA, null, 007, 1.0, 1e3, true, 2020-01-01]\nnull:"),
        ("a.JSON", '{"no": ["NA", "null", "007", 1.0, 1e3, true, "2020-01-01"], "null": null}'),
    ],
)
def test_scalars_stay_text(tmp_path, name, content):
    assert read_document(put(tmp_path / name, content)) == {
        "no": ["NA", "null", "007", "1.0", "1e3", "true", "2020-01-01"],
        "null": None,
    }


def test_typed_yaml_with_anchors(tmp_path):
    content = "a: &a {rate: 1e-3, n: 010, on: yes, s: '5'}\nb: {<<: *a, n: 0.5, x: null}\n---\n"
    assert read_document(put(tmp_path / "a.yml", content), typed=True) == {
        "a": {"rate": 0.001, "n": 10, "on": True, "s": "5"},
        "b": {"rate": 0.001, "n": 0.5, "on": True, "s": "5", "x": None},
    }


def test_a_config_keeps_class_names_as_text(cli, toy_files, tmp_path):
    text = "method: probe\nholdout: {enabled: no}\ncleaning: {allowed_names: [no, 1.10, 007]}"
    config, model = put(tmp_path / "a.yaml", text), tmp_path / "m"
    cli("fit", toy_files / "train.npz", "--config", config, "-o", model)
    assert '["no","1.10","007"]' in re.sub(r"[\s\\]", "", model.read_text("latin-1"))


def test_json_lines(tmp_path):
    assert read_document(put(tmp_path / "a.jsonl", '{"a": 1}\r\n\r\n')) == [{"a": "1"}]
    assert read_document(put(tmp_path / "a.json", '{"a": 1}\n[2]'), typed=True) == [{"a": 1}, [2]]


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

    def refuse():
        with pytest.raises(WhytreeError, match=f"{name}.*{cause}"):
            read_document(path)

    assert peak_memory(refuse) < 20e6


@given(st.lists(DOCUMENTS, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
def test_documents_come_back_as_written(tmp_path, content, encoding):
    as_json = json.dumps(content, ensure_ascii=False)
    as_yaml = yaml.safe_dump(content, allow_unicode=True)
    assert read_document(put(tmp_path / "a.json", as_json.encode(encoding))) == content
    assert read_document(put(tmp_path / "a.yaml", as_yaml.encode(encoding))) == content
