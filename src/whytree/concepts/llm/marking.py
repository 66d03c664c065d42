"""Marks from a vision-language model: is this concept visible in this image?"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from whytree.concepts.llm.chat import Chat, Prompt, Reply
from whytree.concepts.llm.pictures import Picture
from whytree.concepts.llm.prompts import mark_prompt
from whytree.concepts.llm.replies import Mark, mark_in, says_it_cannot_see
from whytree.data.images import ImageSource, UnreadableImageError, content_hash
from whytree.errors import WhytreeError, note, warn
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
    chat = Chat(settings, image_advice="The model must be one that reads images.")
    prompts = [_prompt(source, concept, settings.llm.image_size) for source, concept in pairs]
    _announce([prompt for prompt in prompts if prompt and not _saved(chat, prompt)], chat)
    unusable: list[Reply] = []
    in_a_row = unreadable = 0
    with progress("Asking about images", len(prompts)) as advance:
        for prompt in prompts:
            reply = _reply(chat, prompt) if prompt else None
            mark = mark_in(reply) if reply else None
            if reply is None:
                unreadable += 1
            elif mark is None:
                unusable.append(reply)
                in_a_row += 1
            else:
                in_a_row = 0
            if in_a_row == _MOST_UNUSABLE_IN_A_ROW or len(unusable) == len(prompts):
                raise WhytreeError(_no_answer(unusable, chat))
            advance(1)
            yield mark
    if unusable:
        warn(f"{_no_answer(unusable, chat)} A rerun asks these again.")
    if unreadable:
        warn(f"{unreadable} question(s) were not sent, as their images cannot be read.")


def _prompt(source: ImageSource, concept: str, size: int) -> Prompt | None:
    with suppress(UnreadableImageError):
        return Prompt(mark_prompt(concept), (Picture(source, content_hash(source), size),))
    return None


def _saved(chat: Chat, prompt: Prompt) -> Reply | None:
    """An earlier release may have saved a reply that is no answer."""
    reply = chat.recall(prompt)
    return reply if reply and mark_in(reply) else None


def _reply(chat: Chat, prompt: Prompt) -> Reply | None:
    """None if the image cannot be read. Only a reply that holds an answer is saved."""
    if saved := _saved(chat, prompt):
        return saved
    try:
        reply = chat.send(prompt)
    except UnreadableImageError:
        return None
    if mark_in(reply):
        chat.remember(prompt, reply)
    return reply


def _announce(prompts: Sequence[Prompt], chat: Chat) -> None:
    if not prompts:
        note(f"Using the saved replies of {chat}; nothing is sent.")
        return
    images = len({prompt.pictures[0].digest for prompt in prompts})
    note(f"Sending {images} image(s), in {len(prompts)} request(s) of one question, to {chat}.")


def _no_answer(replies: Sequence[Reply], chat: Chat) -> str:
    last = replies[-1]
    cause = {
        "cut off": "was cut off. Raise llm.max_tokens, or try another model.",
        "refused": f"was a refusal{chat.last_refusal}. Try another model.",
        "empty": "was empty. Try another model.",
    }.get(last.fault, f"was {chat.quoted(last.text)!r}. Try a larger model.")
    if says_it_cannot_see(last.text):
        cause = "says that it cannot see the image. Choose a model that reads images."
    return f"{chat} gave no yes or no to {len(replies)} question(s); its last reply {cause}"
