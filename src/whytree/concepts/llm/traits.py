"""The source `llm`: each class's traits, from its images and its place in the tree."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import compress

from whytree.concepts.llm.chat import Chat, Picture, Prompt
from whytree.concepts.llm.prompts import TRAIT_EXAMPLES, Place, traits_prompt
from whytree.concepts.llm.questions import llm_questions, similar_classes
from whytree.concepts.llm.replies import Reply, as_plain_list, phrases_in
from whytree.data.image_set import ImageSet
from whytree.errors import WhytreeError, warn
from whytree.model.sources import Source
from whytree.model.tree import Tree
from whytree.names import folded, listed, readable
from whytree.progress import progress
from whytree.settings import Settings
from whytree.settings.sources import LlmSettings

_TRIAL_CLASSES = 5  # If this many give nothing, the rest are not worth paying for.


def llm_source(images: ImageSet, tree: Tree, settings: Settings, offline: bool) -> Source:
    """Ask about each class in turn. Every reply is saved, so a rerun resumes."""
    llm, classes = settings.llm, images.classes

    def plan() -> str:
        left = [len(batch) for own in batches[len(found) :] for batch in own]
        sent = f"up to {sum(left)} images" if any(left) else "no images"
        return f"up to {len(left) + len(groups)} requests, with the class names and {sent}"

    chat = Chat(settings, plan, offline)
    batches = [_batches(images, label, llm) for label in range(len(classes))]
    groups = similar_classes(tree, len(classes)) if llm.questions else []
    found: list[list[str]] = []
    silent: dict[str, Reply] = {}
    with progress("Asking about classes", len(classes)) as advance:
        for label, own in enumerate(batches):
            traits, last = _traits(_place_of(label, tree, classes), own, chat, llm)
            found.append(traits)
            if not traits:
                silent[classes[label]] = last
            if len(found) == len(silent) == min(_TRIAL_CLASSES, len(classes)):
                chat.forget()  # The server may be put right, with no setting changed.
                raise WhytreeError(_nothing_for(silent, chat))
            advance(1)
    if silent:
        warn(f"{_nothing_for(silent, chat)} To ask again, delete {chat.saved.folder}.")
    by_group = [{readable(classes[n]): found[n] for n in group if found[n]} for group in groups]
    questions = llm_questions(list(filter(None, by_group)), chat, llm.max_words) if groups else []
    mentions = ((trait, name) for name, own in zip(classes, found, strict=True) for trait in own)
    return Source.of(mentions, questions=tuple(questions))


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
    cause = last.trouble or "it wrote no short phrases. Raise llm.max_words, or try a larger model."
    advice = " Or set llm.vision=false." if last.fault == "refused" else ""
    return f"{chat.server} gave no concepts for {listed(list(map(repr, silent)))}: {cause}{advice}"


def _batches(images: ImageSet, label: int, settings: LlmSettings) -> list[tuple[Picture, ...]]:
    """A sample of one class's images, in a batch for each request. Without any, text alone."""
    # A picture with several labels would lend each of them the traits of the others.
    is_shown = (images.labels == label) & (settings.vision and images.label_sets is None)
    pictures = zip(images.hashes or (), images.sources or (), strict=False)
    by_digest = dict(compress(pictures, is_shown))
    # The order of the digests is as good as random, and a new photo seldom changes its start.
    digests = sorted(by_digest)[: settings.images_per_class]
    sample, step = [Picture(by_digest[one], one) for one in digests], settings.images_per_prompt
    batches = [tuple(sample[start : start + step]) for start in range(0, len(sample), step)]
    large = [one for one in batches if len(one) >= min(settings.min_images_per_prompt, step)]
    return large or batches or [()] * settings.text_prompts
