"""Concept files as people type and save them."""

import json
import warnings

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pictures import peak_memory, put

import whytree
from whytree import WhytreeError


@pytest.fixture
def read_concept_file(tiny_encoder, tmp_path):
    """Each phrase with its class, in the file's order, as `embed --texts` writes them."""

    def read(path):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*too long for the encoder")
            whytree.embed(texts=path, output=tmp_path / "out.npz", backbone=tiny_encoder)
        with np.load(tmp_path / "out.npz") as file:
            owners = [*file.get("classes", ()), None]
            labels = file.get("labels", [-1] * len(file["texts"]))
            return [(text, owners[n]) for text, n in zip(file["texts"], labels, strict=True)]

    return read


@pytest.fixture
def read_questions(listed, embeddings, pictures_of):
    """As `write_candidates` writes them again, for pictures of a cat and a dog."""
    data = embeddings(["cat", "dog"], pictures_of("cat", "dog"))
    return lambda path: listed(path, data=data).get("questions", [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "small, round body\n\n  #1   jersey \n"),
        ("a.md", "# Birds\n- small, round body\n2. #1 jersey"),
        ("a.txt", "Concepts\nsmall, round body\n#1 jersey"),
        ("a.csv", '"small, round body"\n#1 jersey'),
        ("a.csv", "Phrase\nsmall, round body\n#1 jersey"),
        ("a.csv", 'My list,,\nconcept,,\n"small, round body",,\n#1 jersey,,\n'),
        ("a.csv", "id;concept\n1;small, round body\n2;#1 jersey"),
        ("a.txt", "```text\nsmall, round body\n#1 jersey\n```\n"),
        ("a.jsonl", '["small, round body", "#1 jersey"]'),
        ("a.json", '["small, round body", "#1 jersey", ""]'),
        ("a.json", '{"concepts": ["small, round body", "#1 jersey"]}'),
        ("a.yaml", "- small, round body\n-\n- '#1 jersey'"),
    ],
)
def test_phrases_alone(tmp_path, name, content, read_concept_file):
    expected = [("small, round body", None), ("#1 jersey", None)]
    assert read_concept_file(put(tmp_path / name, content)) == expected


@pytest.mark.filterwarnings("ignore:.*several phrases from one line")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "long skirt, thin straps, v-neck"),
        ("a.txt", "1 long skirt\n2 thin straps\n3 v-neck"),
        ("a.csv", "Concepts for dresses\nlong skirt\nthin straps\nv-neck"),
        ("a.txt", "long skirt; thin straps;\nv-neck | v-neck"),
        ("a.txt", "long skirt, thin straps, and v-neck."),
        ("a.txt", '"long skirt",\n"thin straps",\n\u201cv-neck\u201d'),
        ("a.txt", '["long skirt", "thin straps", "v-neck"]'),
        ("a.txt", "['long skirt', 'thin straps', 'v-neck']"),
        ("a.jsonl", '{"concept": "long skirt"}\n{"concepts": "thin straps, v-neck"}'),
        ("a.txt", "Dress features\n1. **Long skirt**\n2.*thin straps*\n3) `v-neck`"),
        (
            "a.txt",
            "Sure! Here they are:\n\n-long skirt\n\u2022thin straps\n- [x] v-neck\n\nAny more?",
        ),
        ("a.md", "Mine\n====\n**long skirt**: to the floor\n---\n**thin straps** - fine\nv-neck"),
        ("a.yaml", "concepts:\n\u00a0 -\u00a0long skirt\nphrases:\u00a0[thin straps, v-neck]"),
        ("a.yaml", "concepts: |\n  long skirt\n  thin straps\nphrases: |\n  - v-neck\n"),
        ("a.csv", 'concept\n"- long skirt\n- thin straps"\nv-neck'),
        ("a.csv", "long skirt,thin straps,v-neck"),
        ("a.csv", "concept 1,concept 2\nlong skirt,thin straps\nv-neck,#N/A"),
        ("a.csv", "concepts\n\"['long skirt', 'thin straps']\"\n-\nv-neck"),
        ("a.txt", 'concepts = [\n  "long skirt",\n  "thin straps", "v-neck",\n]'),
        ("a.txt", "[\u201clong skirt\u201d, \u201cthin straps\u201d, v-neck]"),
        ("a.txt", 'Here:\n```json\n["long skirt", "thin straps", "v-neck"]\n```\nAny more?'),
        ("a.txt", "Concepts for dresses\n\nlong skirt # main\n// old\nthin straps\nv-\u200bneck"),
        ("a.txt", "Mine\n----\na. long skirt.\nb. thin straps.\nc. v-neck."),
        ("a.txt", "1\tlong skirt\n2: thin straps\n3 - v-neck"),
        ("a.md", "\u2705 long skirt\n> - [thin straps](a.html)\n- ~~old~~\n\u2192 v-neck"),
        ("a.yaml", "- 1. long skirt\n- \u201cthin straps\u201d\n- v-neck"),
    ],
)
def test_a_list_as_people_type_it(tmp_path, name, content, read_concept_file):
    found = {
        (text.lower(), owner) for text, owner in read_concept_file(put(tmp_path / name, content))
    }
    assert found == {("long skirt", None), ("thin straps", None), ("v-neck", None)}


@pytest.mark.filterwarnings("ignore:.*several phrases from one line")
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "dress: hem, straps (thin, long)\nhat: brim, crown"),
        ("a.txt", "Ideas:\n- **dress**: hem; straps (thin, long)\n- **hat:** brim, crown"),
        ("a.txt", "dress:\nhem\nstraps (thin, long)\nhat:\nbrim\ncrown"),
        ("a.txt", "**dress**\n- hem\n- straps (thin, long)\n\n**hat**\n- brim\n- crown"),
        ("a.txt", "- dress\n  - hem\n  - straps (thin, long)\nhat\n\tbrim\n\tcrown"),
        ("a.txt", "dress = [hem, straps (thin, long)]\nhat = ['brim', 'crown']"),
        ("a.txt", "[dress]\nhem\nstraps (thin, long)\n[hat]\nbrim\ncrown"),
        ("a.yaml", "dress: hem, straps (thin, long)\nhat:\n- brim\n- crown"),
        ("a.csv", "class;concepts\ndress;hem, straps (thin, long)\nhat;brim, crown"),
    ],
)
def test_classes_as_people_type_them(tmp_path, name, content, read_concept_file):
    expected = [
        ("hem", "dress"),
        ("straps (thin, long)", "dress"),
        ("brim", "hat"),
        ("crown", "hat"),
    ]
    assert read_concept_file(put(tmp_path / name, content)) == expected


def test_a_heading_is_a_class_only_if_the_data_has_it(tmp_path, listed):
    path = put(tmp_path / "a.txt", "Hat:\nbrim\nColours:\nred")
    assert listed(path, ["dress", "hat"]) == {"dress": [], "hat": ["brim"], "*": ["red"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "hat\nbrim\ncrown\n\n7\nbar"),
        ("a.md", "# Mine\n## hat\n- brim\n- crown\n## 7\n- bar"),
        ("a.txt", "hat - brim, crown\n7: bar"),
        ("a.txt", "hat\tbrim\nhat\tcrown\n7\tbar"),
        ("a.csv", "hat,brim,crown\n7,bar"),
        ("a.csv", "hat,7\nbrim,bar\ncrown,"),
    ],
)
def test_the_datas_classes_tell_a_class_from_a_phrase(tmp_path, name, content, listed):
    found = listed(put(tmp_path / name, content), ["hat", "7"])
    assert found == {"7": ["bar"], "hat": ["brim", "crown"]}


@pytest.mark.parametrize(
    ("name", "phrase", "doubt"),
    [
        ("a.yaml", "hem, belt, zip", "several phrases"),
        ("a.txt", "long skirt - reaches the ankles", "an explanation"),
        ("a.txt", "<li>hem</li>", "markup"),
        ("a.txt", "e. coli in 2 rows (red, round, small)", None),
    ],
)
def test_a_doubtful_phrase_is_kept_and_pointed_out(
    tmp_path, caplog, name, phrase, doubt, read_concept_file
):
    with caplog.at_level("INFO", "whytree"):
        found = read_concept_file(put(tmp_path / name, f"- fur\n- {phrase}\n"))
    assert found == [("fur", None), (phrase, None)]
    assert [doubt in text for text in caplog.messages if name in text] == [True] * bool(doubt)


def test_a_line_that_may_be_a_list_is_pointed_out(tmp_path, caplog, read_concept_file):
    with caplog.at_level("INFO", "whytree"):
        found = read_concept_file(put(tmp_path / "a.txt", "fur\nbig, round, red eyes\n1,000 legs"))
    assert [phrase for phrase, _ in found] == ["fur", "big, round, red eyes", "1,000 legs"]
    assert "'big, round, red eyes' is one phrase" in caplog.text


PHRASES = st.lists(
    st.sampled_from(["red", "v-neck", "2", "caf\u00e9", "it's", "a/b"]), min_size=2, max_size=30
)


@given(
    st.lists(PHRASES.map(" ".join), min_size=2, max_size=4),
    st.sampled_from(["{}", "- {}", "12. **{}**", "\u2022 {},", '"{}"']),
)
def test_phrases_come_through_any_list_form_whole(tmp_path, read_concept_file, phrases, form):
    expected = [(phrase, None) for phrase in phrases]
    assert (
        read_concept_file(put(tmp_path / "a.txt", "\n".join(map(form.format, phrases)))) == expected
    )
    assert (
        read_concept_file(put(tmp_path / "a.yaml", yaml.safe_dump(phrases, allow_unicode=True)))
        == expected
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"007": ["fur", "no"], "dog": [], "*": ["1.0"]}'),
        ("a.yaml", "007:\n- fur\n- no\n'*': 1.0"),
        ("a.yaml", "- {class: 007, concepts: [fur, no]}\n- 1.0"),
        ("a.jsonl", '{"Phrase": "fur", "class": "007"}\n{"007": ["no"]}\n{"concept": 1.0}'),
        ("a.csv", "Class,Concept\n007,fur\n007,no\n,1.0"),
        ("a.txt", "concept\tclass\nfur\t007\nno\t007\n1.0"),
    ],
)
def test_phrases_with_classes(tmp_path, name, content, read_concept_file):
    expected = [("fur", "007"), ("no", "007"), ("1.0", None)]
    assert read_concept_file(put(tmp_path / name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.yaml",
            "cat: [fur]\nquestions:\n- {about: an animal, answers: [long, short]}\n- [red, no]",
        ),
        (
            "a.json",
            '{"Questions": [{"answers": ["long", "short", "Long"], "about": "an animal"},'
            '{"question": "Colour?", "answers": ["red", "no"]}], "cat": ["fur"]}',
        ),
        (
            "a.csv",
            "concept,class,question,answer,about\nfur,cat\n"
            ",,1,long,an animal\n,,,short\n,,2,red\n,,2,no",
        ),
    ],
)
def test_questions_beside_phrases(tmp_path, name, content, read_concept_file, read_questions):
    path = put(tmp_path / name, content)
    expected = [{"about": "an animal", "answers": ["long", "short"]}, {"answers": ["red", "no"]}]
    assert read_questions(path) == expected
    answers = [(answer, None) for answer in ("long", "short", "red", "no")]
    assert read_concept_file(path) == [("fur", "cat"), *answers]


def test_a_question_with_a_caption_and_uncited_rivals(tmp_path, read_concept_file, read_questions):
    path = put(tmp_path / "a.yaml", "questions:\n  answers: [red]\n  others: blue\n  caption: a {}")
    assert read_questions(path) == [{"answers": ["red"], "others": ["blue"], "caption": "a {}"}]
    assert read_concept_file(path) == [("red", None)]


def test_a_question_with_wordings_and_odds(tmp_path, read_questions):
    text = (
        "questions:\n  answers: [Red, tan]\n  odds: 0.1\n  wordings: {red: [a fox, a kite], tan: b}"
    )
    (question,) = read_questions(put(tmp_path / "a.yaml", text))
    assert question["wordings"] == {"Red": ["a fox", "a kite"], "tan": ["b"]}
    assert question["odds"] == 0.1


def test_a_class_named_questions(tmp_path, read_concept_file):
    path = put(tmp_path / "a.yaml", "questions: [a hook, {concept: a dot}]")
    assert read_concept_file(path) == [("a hook", "questions"), ("a dot", "questions")]


def test_a_phrase_that_looks_like_a_header_hides_nothing(tmp_path, read_concept_file):
    found = read_concept_file(put(tmp_path / "a.csv", "logo\ntext\nstripes"))
    assert [phrase for phrase, _ in found] == ["logo", "text", "stripes"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n# nothing\n", "no concepts"),
        ("a.csv", "class,concept\ndress,hem\n,belt\nhat,brim", "line 3: .*the class above"),
        ("a.csv", "class,concept\ndress,hem\nditto,belt", "line 3: .*the class above"),
        ("a.csv", "cat,fur\ndog,snout", "no column is named 'concept'"),
        ("a.yaml", "cat:\n- colour: red", "colon in quotes"),
        ("a.json", '{"animals": {"cat": ["fur"]}}', "more keys, not phrases"),
        ("a.json", '[["fur", "cat"]]', "list within a list"),
        ("a.yaml", "questions:\n- about: an animal", "question 1: 'answers' must be a list"),
        ("a.yaml", "questions:\n- {answers: [a], abuot: b}", "has the key 'abuot'"),
        ("a.yaml", "questions:\n- answers: [{colour: red}]", "a list of phrases"),
        ("a.yaml", "questions:\n- {answers: [a], caption: b}", "with one {}"),
        ("a.yaml", "questions:\n- {answers: [a], odds: nan}", "'odds' must be a number"),
        ("a.yaml", "questions:\n- {answers: [a], wordings: {b: c}}", "'b', which is no answer"),
        ("a.yaml", "questions:\n- {answers: [a], wordings: [c]}", "words for each answer"),
        ("a.yaml", "questions: [[a, b], [A, c]]", "'A' answers both question 1 and question 2"),
        ("a.csv", "question,answer,about\n1,a,x\n1,b,y", "line 3: '1' is already about 'x'"),
        ("a.json", "['hem']", "straight double quotes"),
        ("a.json", '["hem",]', "comma"),
        ("a.txt", '["long skirt", "thin', "looks like JSON"),
        ("a.md", "| Concept | Why |\n|---|---|\n| hem | a |", "a Markdown table"),
        ("a.txt", "questions:\n- answers: [a, b]", "looks like YAML"),
        ("a.csv", '["long skirt", "thin straps"]', "looks like JSON"),
        ("a.yaml", r'concepts: "C:\Users\me\c.txt"', "line 1: .*backslash"),
        ("a.yaml", "-long skirt\n-thin straps", "line 1: .*start each item with '- '"),
        ("a.yaml", "hat: >\n  brim\n  crown", "line 1: .*are joined"),
        ("a.json", r'["C:\data\c.txt"]', "line 1, .*backslash"),
        pytest.param("a.txt", "a\n" * 200_001, "past the limit of 200,000", id="too many"),
    ],
)
def test_unclear_concept_files(tmp_path, name, content, cause, read_concept_file):
    with pytest.raises(WhytreeError, match=f"{name}.*{cause}"):
        read_concept_file(put(tmp_path / name, content))


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_an_endless_list_is_refused_unparsed(tmp_path, name, read_concept_file):
    path = put(tmp_path / name, "ab\n" * 2_000_000)

    def refuse():
        with pytest.raises(WhytreeError, match="limit of 1,000,000 lines"):
            read_concept_file(path)

    assert peak_memory(refuse) < 4 * path.stat().st_size


WORDS = [
    "questions",
    "answers",
    "about",
    "**",
    "class",
    "concept",
    "1",
    "",
    "é",
    "\ud800",
    "x" * 300,
]
PIECES = st.sampled_from([*WORDS, *",;\t\n\n\"'[]{}/\\\0", ": ", "- ", "&a ", "*a", "<<", "!!int "])
VALUES = st.recursive(
    st.sampled_from([*WORDS, None, 1, True, "\0"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(WORDS), inner),
    max_leaves=8,
)


@given(st.lists(PIECES, max_size=14).map("".join) | VALUES.map(json.dumps))
def test_any_text_is_read_or_refused_in_one_line(tmp_path, node_names, read_concept_file, text):
    def as_taxonomy(path):
        node_names([0, 1], ["1", "class"], settings={"hierarchy.taxonomy": path}, backbone="")

    readers = [(read_concept_file, suffix) for suffix in ("csv", "json", "yaml", "txt")]
    for read, suffix in [*readers, (as_taxonomy, "yaml")]:
        path = put(tmp_path / f"any.{suffix}", text.encode("utf-8", "surrogatepass"))
        with warnings.catch_warnings(action="ignore"):
            try:
                read(path)
                message = path.name
            except WhytreeError as error:
                message = str(error)
        assert path.name in message
        assert "\n" not in message
