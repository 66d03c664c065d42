"""The source `llm`: each class's traits, from its images and its place in the tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from whytree.concepts.context import SourceContext
from whytree.concepts.llm.chat import Chat, Picture, Prompt, Reply
from whytree.concepts.llm.prompts import TRAIT_EXAMPLES, Place, traits_prompt
from whytree.concepts.llm.questions import llm_questions, similar_classes
from whytree.concepts.llm.replies import as_plain_list, phrases_in
from whytree.concepts.merging import source_of
from whytree.data.images import ImageSource, UnreadableImageError, content_hash, prepare_image
from whytree.errors import WhytreeError, warn
from whytree.model.sources import Source
from whytree.model.tree import Tree
from whytree.names import folded, listed, readable
from whytree.progress import progress
from whytree.settings.sources import LlmSettings

_TRIAL_CLASSES = 5  # If this many give nothing, the rest are not worth paying for.


def llm_source(context: SourceContext) -> Source:
    """Ask about each class in turn. Every reply is saved, so a rerun resumes."""
    settings, classes = context.settings.llm, context.classes

    def load() -> str:
        left = [len(batch) for own in batches[len(found) :] for batch in own]
        images = f"up to {sum(left)} images" if any(left) else "no images"
        return f"up to {len(left) + len(groups)} requests, with the class names and {images}"

    advice = "For a model that reads no images, add --set llm.vision=false."
    chat = Chat(context.settings, load, advice, context.offline)
    tree = context.tree() if context.tree else Tree.flat(len(classes))
    sources = defaultdict(list)
    for example in (context.examples or ()) if settings.vision else ():
        sources[example.label].append(example.source)
    batches = [_picture_batches(sources[name], settings) for name in classes]
    groups = similar_classes(tree, len(classes)) if settings.questions else []
    found: list[list[str]] = []
    silent: dict[str, Reply] = {}
    with progress("Asking about classes", len(classes)) as advance:
        for label, own in enumerate(batches):
            traits, last = _traits(_place_of(label, tree, classes), own, chat, settings)
            found.append(traits)
            silent |= {} if traits else {classes[label]: last}
            if len(found) == len(silent) == min(_TRIAL_CLASSES, len(classes)):
                chat.forget()  # The server may be put right, with no setting changed.
                raise WhytreeError(_nothing_for(silent, chat))
            advance(1)
    if silent:
        warn(f"{_nothing_for(silent, chat)} To ask again, delete {chat.saved.folder}.")
    by_group = [{readable(classes[n]): found[n] for n in group if found[n]} for group in groups]
    questions = (
        llm_questions(list(filter(None, by_group)), chat, settings.max_words) if groups else []
    )
    mentions = ((trait, name) for name, own in zip(classes, found, strict=True) for trait in own)
    return source_of(mentions, questions=tuple(questions))


def _traits(
    place: Place, batches: Sequence[tuple[Picture, ...]], chat: Chat, settings: LlmSettings
) -> tuple[list[str], Reply]:
    """One class's traits, and the last reply. Each request tells what the earlier ones found."""
    found: dict[str, str] = {}
    for attempt, pictures in enumerate(batches):
        turns = traits_prompt(place, list(found.values()), settings, with_images=bool(pictures))
        reply = chat.ask(Prompt(turns, pictures, attempt), as_plain_list)
        phrases = list(phrases_in(reply, settings.max_words))
        for example, traits in TRAIT_EXAMPLES.items():
            copied = {phrase for phrase in phrases if get_close_matches(phrase, traits, 1, 0.9)}
            if len(copied) > 1 and example.name != place.name.lower():
                phrases = [phrase for phrase in phrases if phrase not in copied]
        for phrase in phrases:
            found.setdefault(folded(phrase), phrase)
        if len(found) >= settings.concepts_per_class:
            break
    return list(found.values())[: settings.concepts_per_class], reply


def _place_of(label: int, tree: Tree, classes: Sequence[str]) -> Place:
    nodes = [node for node, _ in tree.paths[label]]
    siblings = [readable(classes[other]) for other in tree.classes_at(nodes[-1]) if other != label]
    # The root holds everything, so its name says nothing about the class.
    parents = [tree.names[node] for node in nodes[1:] if tree.names[node]]
    return Place(readable(classes[label]), tuple(parents), tuple(siblings))


def _nothing_for(silent: dict[str, Reply], chat: Chat) -> str:
    *_, last = silent.values()
    too_long = "it wrote no short phrases. Raise llm.max_words, or try a larger model."
    cause = (chat.fault_in(last) or too_long) + " Or set llm.vision=false." * (
        last.fault == "refused"
    )
    return f"{chat} gave no concepts for {listed(list(map(repr, silent)))}: {cause}"


def _picture_batches(
    sources: Iterable[ImageSource], settings: LlmSettings
) -> list[tuple[Picture, ...]]:
    """A sample of one class's images, in a batch for each request. Without any, text alone."""
    sample = tuple(islice(_readable(sources, settings.image_size), settings.images_per_class))
    step = settings.images_per_prompt
    batches = [sample[start : start + step] for start in range(0, len(sample), step)]
    fewest = min(settings.min_images_per_prompt, step)
    return (
        [batch for batch in batches if len(batch) >= fewest]
        or batches
        or [()] * settings.text_prompts
    )


def _readable(sources: Iterable[ImageSource], size: int) -> Iterator[Picture]:
    """In the order of their hashes: as good as random, and a new photo seldom changes the start."""
    by_digest = {}
    for source in sources:
        with suppress(UnreadableImageError):  # Encoding the images has reported these.
            by_digest[content_hash(source)] = source
    for digest in sorted(by_digest):
        with suppress(UnreadableImageError):
            prepare_image(by_digest[digest], at_least=1)
            yield Picture(by_digest[digest], digest, size)
