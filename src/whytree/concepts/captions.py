"""The words that the encoder reads for a question's answers."""

import re

from whytree.data.question import Question

_NO_ANSWER = 0.1
"""The odds of a caption with no answer in it, where there are several answers to choose from."""


def captions_of(question: Question, answer: str) -> list[str]:
    """Whole captions, since an encoder was trained on those and not on bare phrases."""
    answer = dict(question.first_words).get(answer, answer)
    ways = [words for worded, words in question.wordings if worded == answer] or [answer]
    return [_template(question).replace("{}", words) for words in ways]


def none_captions(question: Question) -> dict[str, float]:
    """The ways to answer "none of these", each with its odds.

    They are the `others`, and the caption with no answer in it.
    """
    odds = {caption: 1.0 for other in question.others for caption in captions_of(question, other)}
    if question.names_whole_things:
        return odds
    bare = re.sub(r"( with| of| made of| in| on)? ?\{\}", "", _template(question)).strip()
    return {bare or "a photo": 1.0 if len(question.answers) == 1 else _NO_ANSWER} | odds


def subject_caption(about: str) -> str:
    """Of a picture that a question applies to."""
    return f"a photo of {about}"


def all_captions(question: Question) -> list[str]:
    """Every caption that the question's scores need."""
    captions = [caption for answer in question.answers for caption in captions_of(question, answer)]
    captions += none_captions(question)
    return [*captions, subject_caption(question.about)] if question.about else captions


def _template(question: Question) -> str:
    if question.caption:
        return question.caption
    if not question.about:
        return "a photo with {}"
    # Of "a garment with sleeves", the caption is "a photo of a garment with long sleeves".
    return f"{subject_caption(question.about.partition(' with ')[0])} with {{}}"
