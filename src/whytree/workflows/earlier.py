"""What a new fit takes over from an earlier model, and how the two differ."""

import numpy as np

from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.concepts.shipped import text_vectors
from whytree.errors import warn
from whytree.learn.recipes import recipe_for
from whytree.learn.task import Task
from whytree.model.model import Model
from whytree.model.question import Question
from whytree.model.tree import Nested, Tree
from whytree.names import listed, match_names
from whytree.settings import Settings
from whytree.workflows.config import settings_of
from whytree.workflows.tasks import SourceError, build_task
from whytree.workflows.training_set import TrainingSet

_NAMES_SHOWN = 6


def rebuilt_task(
    model: Model, data: TrainingSet, settings: Settings, given: Candidates | None = None
) -> tuple[Task, bool]:
    """The task as the model's fit had it, on this data, and whether its candidates are the same.

    Where its sources are gone, the model's own concepts stand in for them. The settings come from
    a file that anyone may have written, so no server that they name is called.
    """
    recorded, cause = model.card.get("sources", []), "They were given in Python."
    if (
        recorded
        or given is not None
        or not model.concepts
        or "concepts" not in recipe_for(settings).settings
    ):
        try:
            task = build_task(data, settings, given, offline=True, earlier=model)
        except SourceError as error:
            cause = str(error)
        else:
            hashes = [
                {one.get("sha256") for one in own} for own in (recorded, task.candidates.origins)
            ]
            has_its_marks = task.marks is not None or not settings_of(model).marks
            return task, hashes[0] == hashes[1] and has_its_marks
    warn(f"The model's candidates cannot be read again, so only its own concepts are used. {cause}")
    return build_task(data, settings, _own_concepts(model, data), earlier=model), False


def kept_tree(earlier: Model, task: Task, settings: Settings) -> Tree | None:
    """The earlier tree with its names, and each new class beside the old one most like it.

    None where the user asks for another shape, or where most of the classes are new.
    """
    labels = np.array(match_names(earlier.classes, task.classes))
    old, before = np.flatnonzero(labels >= 0), settings_of(earlier)
    shapes = [(s.method, s.nodes, s.hierarchy, s.tree.branches) for s in (before, settings)]
    if task.taxonomy or shapes[0] != shapes[1] or 2 * len(old) <= task.n_classes:
        return None
    members = {int(label): [int(labels[label])] for label in old}
    directions = unit_rows(task.centroids - task.centroids.mean(axis=0))
    for new in np.setdiff1d(np.arange(task.n_classes), labels):
        members[old[(directions[labels[old]] @ directions[new]).argmax()]].append(int(new))

    def regrown(node: int) -> list[Nested]:
        branches: list[Nested] = []
        for classes, below in earlier.tree.branches[node]:
            if below is None:
                branches += members.get(classes[0], [])
            elif group := regrown(below):
                branches.append(group)
        return branches

    tree = Tree.from_nested(regrown(0))
    name_of = {
        frozenset(
            new for label in earlier.tree.classes_at(node) for new in members.get(label, [])
        ): name
        for node, name in enumerate(earlier.tree.names)
        if name not in task.classes
    }
    return tree.named([name_of.get(frozenset(tree.classes_at(n)), "") for n in range(len(tree))])


def for_a_given_tree(settings: Settings) -> Settings:
    """Without the settings that choose a shape, which would be warned about as unused."""
    return settings.model_copy(update={"nodes": None, "hierarchy": Settings().hierarchy})


def changes(earlier: Model, model: Model) -> list[str]:
    """A sentence for each way in which a model differs from the one that it started from."""
    counts = [one.card.get("data", {}).get("images") for one in (earlier, model)]
    found = (
        [f"Images: {counts[0]:,} before, {counts[1]:,} now."] if len({*counts, None}) > 2 else []
    )
    for what, before, now in (
        ("classes", earlier.classes, model.classes),
        ("concepts", earlier.concepts, model.concepts),
    ):
        for title, these, others in (("New", now, before), ("Removed", before, now)):
            if names := [name for name in these if name not in others]:
                found.append(f"{title} {what}: {listed(names, _NAMES_SHOWN)}.")
    before_held, now_held = (one.card.get("held_out") for one in (earlier, model))
    if earlier.fingerprint == model.fingerprint:
        found.append("The weights are as they were.")
    elif before_held and now_held:
        accuracies = f"{before_held['accuracy']:.1%} before, {now_held['accuracy']:.1%} now"
        found.append(f"Held-out accuracy: {accuracies}.")
    if edits := len(model.card.get("edits", [])):
        found.append(f"Replayed {edits} edit{'s' * (edits > 1)}.")
    return found


def _own_concepts(model: Model, data: TrainingSet) -> Candidates:
    vectors = dict(model.bank.phrases)
    if others := [name for name in model.concepts if name not in vectors]:
        vectors |= zip(others, text_vectors(others, data.encoder), strict=True)
    rows = np.array([vectors[name] for name in model.concepts]).reshape(-1, model.width)
    answers = {name for name, part in model.bank.block_of.items() if part.basis != "phrase"}
    questions = tuple(
        Question(rivals) for rivals in model.bank.rivals if answers.issuperset(rivals)
    )
    return Candidates(model.concepts, rows, questions=questions)
