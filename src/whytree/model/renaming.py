"""Giving classes and concepts new names, wherever a model mentions them."""

from collections.abc import Mapping
from dataclasses import replace

from whytree.marks.marks import CLASS_KEY, LABEL_KEY
from whytree.model.edits import Edit
from whytree.model.kinds.parts import class_of_part
from whytree.model.model import Model
from whytree.names import match_names


def with_concept_reworded(model: Model, old: str, new: str) -> Model:
    """If the model already has both, only the marks move, and a refit must join the two."""
    model = replace(model, marks=model.marks and model.marks.reworded(old, new))
    return model if new in model.concepts else _with_concepts_renamed(model, {old: new})


def _with_concepts_renamed(model: Model, new_names: Mapping[str, str]) -> Model:
    def reworded(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new_names.get(name, name) for name in names)

    bank, rates = model.bank, model.seen_rates
    blocks = tuple(replace(block, names=reworded(block.names)) for block in bank.blocks)
    return replace(
        model,
        bank=replace(bank, blocks=blocks, rivals=tuple(map(reworded, bank.rivals))),
        nodes=tuple(replace(node, concepts=reworded(node.concepts)) for node in model.nodes),
        seen_rates=rates and replace(rates, concepts=reworded(rates.concepts)),
        struck_parts=tuple(replace(one, names=reworded(one.names)) for one in model.struck_parts),
    )


def with_classes_renamed(model: Model, new_names: Mapping[str, str]) -> Model:
    """The parts that are called after a class follow it."""
    if not new_names:
        return model
    called = (*model.concepts, *(edit.concept for edit in model.card.edits))
    parts = {
        name: new_names[stem] + name.removeprefix(stem)
        for name in called
        if (stem := class_of_part(name)) in new_names
    }
    model = _with_concepts_renamed(model, parts)

    def renamed(names: tuple[str, ...]) -> tuple[str, ...]:
        """Marks and lists may spell a class in their own way."""
        labels = match_names(names, model.classes)
        known = (model.classes[label] if label >= 0 else None for label in labels)
        return tuple(new_names.get(own or "", name) for name, own in zip(names, known, strict=True))

    def renamed_in(edit: Edit) -> Edit:
        if edit.action == "rename" and edit.class_:  # It says what the class's images are called.
            return edit
        (class_,) = renamed((edit.class_,)) if edit.class_ else (None,)
        for_ = edit.for_ and renamed(edit.for_)
        edit = replace(edit, concept=parts.get(edit.concept, edit.concept))
        return replace(edit, classes=renamed(edit.classes), class_=class_, for_=for_)

    card, marks = model.card, model.marks
    if marks is not None:
        keys = (
            CLASS_KEY + renamed((key.removeprefix(CLASS_KEY),))[0] if is_class else key
            for key, is_class in zip(marks.keys, marks.is_class, strict=True)
        )
        marks = replace(marks, keys=tuple(keys))
        for old, new in new_names.items():
            marks = marks.reworded(LABEL_KEY + old, LABEL_KEY + new)
    normal = card.settings.get("normal")
    counts = {new_names.get(name, name): count for name, count in card.data.per_class.items()}
    return replace(
        model,
        classes=renamed(model.classes),
        marks=marks,
        sources=tuple(replace(one, classes=renamed(one.classes)) for one in model.sources),
        card=replace(
            card,
            data=replace(card.data, per_class=counts),
            held_out=card.held_out
            and replace(card.held_out, untested=[*renamed(tuple(card.held_out.untested))]),
            edits=tuple(map(renamed_in, card.edits)),
            unfound={new_names.get(name, name): why for name, why in card.unfound.items()},
            labels=None,
            settings={**card.settings, "normal": normal and renamed((normal,))[0]},
        ),
    )
