"""Names as people spell them: how they are matched, put to a model, and shown."""

import json
import unicodedata
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pictures import plant
from readers import encoder, fit
from servers import ScriptedServer, completion

import whytree


def test_a_model_is_asked_about_classes_in_plain_words(tmp_path, monkeypatch):
    readable = {
        "001.Black_footed_Albatross": "Black footed Albatross",
        "ApplyEyeMakeup": "Apply Eye Makeup",
        **{name: name for name in ("t-shirt", "1.0", "007", "iPhone")},
    }
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    with ScriptedServer() as server:
        server.answers = [completion("- red paint\n- long legs")]
        whytree.write_candidates(
            plant(tmp_path / "photos", *(f"{name}/1.png" for name in readable)),
            output=tmp_path / "a.json",
            source="llm",
            backbone=encoder(),
            settings={"llm.base_url": server.url, "llm.model": "tiny"},
        )
        server.shutdown()
    prompts = json.dumps([request.body for request in server.requests])
    assert [name for name in readable.values() if name not in prompts] == []
    assert "001." not in prompts


@pytest.fixture
def matched(tmp_path):
    """The class of a model that each name of a test set is taken for."""

    def match(names, classes):
        axes = np.eye(len(classes) + 1, 64)
        np.savez(tmp_path / "train.npz", embeddings=axes, labels=[*classes, "another"])
        labels = np.repeat([*names, "another"], [*range(1, len(names) + 1), 9])
        vectors = np.random.default_rng(0).normal(size=(len(labels), 64))
        np.savez(tmp_path / "test.npz", embeddings=vectors, labels=labels)
        confusion = fit(tmp_path / "train.npz").evaluate(tmp_path / "test.npz")["confusion"]
        # Each name has a number of images by which it can be told.
        by_count = {sum(answers.values()): name for name, answers in confusion.items()}
        return [by_count.get(count) for count in range(1, len(names) + 1)]

    return match


@pytest.mark.filterwarnings("ignore::whytree.WhytreeWarning")
@pytest.mark.parametrize(
    ("names", "classes", "expected"),
    [
        (
            ["t shirt", "cafe\u0301", "black footed albatross", "x"],
            ["001.Black_footed_Albatross", "café", "T-shirt"],
            ["T-shirt", "café", "001.Black_footed_Albatross", None],
        ),
        (["a", "002.a"], ["001.a", "002.a"], [None, "002.a"]),
        (["cat", "Cat"], ["Cat"], [None, "Cat"]),
        (["7", "1.0"], ["007", "10"], [None, None]),
        (["002.a"], ["001.a"], [None]),
    ],
)
def test_spellings_match_and_look_alikes_are_never_guessed_at(matched, names, classes, expected):
    assert matched(names, classes) == expected


@pytest.mark.parametrize(
    ("names", "said"),
    [("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcde", "a, b and 3 more")],
)
def test_a_message_lists_the_first_few_names(refused, toy_model, tmp_path, names, said):
    np.savez(tmp_path / "a.npz", embeddings=np.eye(len(names), 768), labels=list(names))
    assert f"none of its classes ({said})" in refused("evaluate", toy_model, tmp_path / "a.npz")


@pytest.fixture
def shown(refused, tmp_path, monkeypatch):
    """A file's name as an error spells it."""
    monkeypatch.chdir(tmp_path)
    return lambda name: refused("fit", f"<{name}>", "-o", "m").partition("<")[2].rpartition(">")[0]


@settings(max_examples=20)
@given(st.text(st.characters(codec=None, exclude_characters="/\0")))
@example("a\x1b[31m\x9b\n\u202e70%\udc80\uffff")
def test_any_name_can_be_shown_on_one_line_and_in_xml(shown, name):
    text = shown(name)
    assert len(text) >= len(name)
    assert (ElementTree.fromstring(f"<a>{escape(text)}</a>".encode()).text or "") == text
    assert "Cc" not in map(unicodedata.category, text)
    assert not {"RLO", "LRO", "RLE", "RLI"} & set(map(unicodedata.bidirectional, text))


def test_names_in_any_script_are_shown_as_they_are(shown):
    for name in ("猫", "חתול", "گربه\u200cها", "👩\u200d🔬", "a\u00a0b", "C:\\photos"):
        assert shown(name) == name
    assert shown("red\x1b[0m\u202e") == "red\\x1b[0m\\u202e"
