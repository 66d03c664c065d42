"""Questions with exclusive answers, which a language model makes of the traits that it found."""

from collections.abc import Iterator, Mapping, Sequence

from whytree.concepts.llm.chat import Chat, Prompt
from whytree.concepts.llm.prompts import QUESTION_EXAMPLES, questions_prompt
from whytree.concepts.llm.replies import Reply, objects_in, phrase_in
from whytree.data.question import Question
from whytree.errors import note
from whytree.model.tree import Tree
from whytree.names import folded
from whytree.progress import progress

_MOST_CLASSES_A_REQUEST = 5
_MOST_WORDS_ABOUT = 10
_TRIAL_REQUESTS = 2  # A model that writes no question for these cannot write any.
_NO_SIGHT = {"yes", "no", "none", "other", "none of these", "not applicable", "unknown", "n/a"}


def similar_classes(tree: Tree, count: int) -> list[list[int]]:
    """The classes in even batches, one for each request, with the tree's neighbours together."""
    ordered = sorted(range(count), key=lambda label: tuple(tree.paths[label]))
    batches = -(-count // _MOST_CLASSES_A_REQUEST)
    return [ordered[n * count // batches : (n + 1) * count // batches] for n in range(batches)]


def llm_questions(
    batches: Sequence[Mapping[str, Sequence[str]]], chat: Chat, max_words: int
) -> list[Question]:
    """The questions for each batch of classes and their traits."""
    questions: list[Question] = []
    with progress("Asking for questions", len(batches)) as advance:
        for number, traits in enumerate(batches):
            if number == _TRIAL_REQUESTS and not questions:
                break
            prompt = Prompt(questions_prompt(traits, max_words))
            # Offline, the model may have been fitted before questions were asked for.
            if chat.offline and not chat.saved_reply(prompt):
                return []
            questions += _questions_in(chat.ask(prompt), max_words)
            advance(1)
    if not questions:
        note(f"{chat.server} wrote no usable questions, so its phrases are used as a plain list.")
    return questions


def _questions_in(reply: Reply, max_words: int) -> Iterator[Question]:
    """Each whole question, so that a reply which was cut off still gives its first ones."""
    for found in objects_in(reply):
        if not isinstance(written := found.get("answers"), list):
            continue
        phrases = filter(None, (phrase_in(answer, max_words) for answer in written))
        answers = {folded(phrase): phrase for phrase in phrases if folded(phrase) not in _NO_SIGHT}
        is_copied = any(answers.keys() <= set(one["answers"]) for one in QUESTION_EXAMPLES)
        if len(answers) > 1 and not is_copied:
            about = phrase_in(found.get("about"), _MOST_WORDS_ABOUT, keep_article=True)
            yield Question(tuple(answers.values()), about)
