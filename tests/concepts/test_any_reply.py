"""Whatever a server sends, the readers of its replies give a clean result and do not crash."""

from hypothesis import given
from hypothesis import strategies as st

from whytree.concepts.llm.chat import Reply
from whytree.concepts.llm.replies import as_plain_list, is_short_phrase, mark_in, phrases_in
from whytree.names import displayable

PIECES = ["**", "- ", "1. ", ": ", "\n", " \u2014 ", "\u2011", "long ", "neck", "yes", "\x1b", "("]
WORDS = st.lists(st.sampled_from(["long", "grey", "fur", "paws"]), min_size=2, max_size=4)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_text_gives_short_phrases_that_are_safe_to_show(text):
    for phrase in phrases_in(as_plain_list(Reply(text)), max_words=5):
        assert is_short_phrase(phrase, 5)
        assert displayable(phrase) == phrase
    assert mark_in(Reply(text)) != "yes" or "yes" in text.lower()


@given(
    WORDS.map(" ".join),
    st.sampled_from(["", "- ", "* ", "12. ", "\u2022 ", "\u2013 "]),
    st.sampled_from(["", "*", "**", "__", "`"]),
    st.sampled_from(["", ".", ": keeps it warm", " \u2014 easy to see", " (mostly)"]),
)
def test_a_trait_survives_any_dress(trait, marker, emphasis, remark):
    line = f"{marker}{emphasis}{trait.capitalize()}{emphasis}{remark}"
    assert list(phrases_in(as_plain_list(Reply(line)), max_words=5)) == [trait]
