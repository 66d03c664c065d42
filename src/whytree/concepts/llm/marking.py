"""Marks from a vision-language model: is this concept visible in this image?"""

from collections.abc import Iterator, Sequence

from whytree.concepts.llm.chat import Chat, Picture, Prompt
from whytree.concepts.llm.prompts import mark_prompt
from whytree.concepts.llm.replies import Mark, Reply, mark_in, says_it_cannot_see
from whytree.data.images import ImageSource, content_hash
from whytree.errors import WhytreeError, warn
from whytree.progress import progress
from whytree.settings import Settings

_MOST_UNUSABLE_IN_A_ROW = 10  # After these the rest are not worth paying for.


def llm_marks(
    pairs: Sequence[tuple[ImageSource, str]], settings: Settings
) -> Iterator[Mark | None]:
    """Yield the answer for each image and concept in turn, or None where there is no usable one.

    Each answer is saved as it arrives, so a rerun asks only what is still open.
    """
    if not settings.llm.vision:
        raise WhytreeError("A model can only mark images that it sees. Leave llm.vision on.")
    prompts = [
        Prompt(mark_prompt(concept), (Picture(source, content_hash(source)),))
        for source, concept in pairs
    ]

    def plan() -> str:
        new = [one for one in prompts if not mark_in(chat.saved_reply(one) or Reply(""))]
        images = len({prompt.pictures[0].digest for prompt in new})
        return f"{images} image(s), in {len(new)} request(s) of one question"

    chat, unusable, in_a_row = Chat(settings, plan), [], 0
    with progress("Asking about images", len(prompts)) as advance:
        for prompt in prompts:
            reply = chat.ask(prompt, is_usable=mark_in)
            if mark := mark_in(reply):
                in_a_row = 0
            else:
                unusable.append(reply)
                in_a_row += 1
            if in_a_row == min(_MOST_UNUSABLE_IN_A_ROW, len(prompts)):
                raise WhytreeError(_no_answer(unusable, chat))
            advance(1)
            yield mark
    if unusable:
        warn(f"{_no_answer(unusable, chat)} A rerun asks these again.")


def _no_answer(replies: Sequence[Reply], chat: Chat) -> str:
    last = replies[-1]
    cause = f"its last reply was {chat.server.quoted(last.text)!r}. Try a larger model."
    cause = last.trouble or cause
    if says_it_cannot_see(last.said):
        cause = "it says that it cannot see the image. Choose a model that reads images."
    return f"{chat.server} gave no yes or no to {len(replies)} question(s); {cause}"
