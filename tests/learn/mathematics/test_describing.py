"""Which phrases describe a branch, which are synonyms, and where a phrase's bar lies."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import toy
from toy_mathematics import toy_task

from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.recipes import recipe_for, run_recipe
from whytree.learn.tree import describing
from whytree.learn.tree.attributes import contrast, tabularity
from whytree.learn.tree.pool import phrase_scales
from whytree.learn.tree.problem import Problem
from whytree.learn.tree.synonyms import Synonyms
from whytree.learn.tree.table import CandidateTable
from whytree.model.tree import Tree
from whytree.settings import Settings

TREE = Tree.from_nested([[0, 1, 2], [3, 4], [5, 6, 7]])
CAT = TREE.spans[1].start


def eligible(candidates, **settings):
    task, model = replace(toy_task(), candidates=candidates), SimpleNamespace(tree=TREE)
    return recipe_for(Settings()).may_add(model, task, Settings(tree=settings))


def shortlisted(length):
    settings = Settings(tree={"shortlist": length})
    return CandidateTable(Problem(toy_task(), settings, TREE), []).pool


def described(candidates, branch, **settings):
    found = eligible(candidates, **settings)
    return {candidates.texts[row] for row in np.flatnonzero(found[branch])}


def test_a_branch_is_described_by_what_its_classes_share():
    candidates = toy_task().candidates
    assert described(candidates, 0) & set(toy.TRUE_PHRASES) == {"fur", "four legs"}
    assert described(candidates, CAT) & set(toy.TRUE_PHRASES) == set(toy.TRAITS["cat"])
    assert described(candidates, CAT, shortlist=3) == set(toy.TRAITS["cat"])


def test_spelling_and_class_lists_do_not_decide_what_describes():
    candidates = toy_task().candidates
    disguised = Candidates(
        tuple(text[::-1] + " zq" * (row % 3) for row, text in enumerate(candidates.texts)),
        candidates.vectors,
    )
    listed = replace(candidates, classes={"fur": frozenset({7})})
    expected = eligible(candidates)
    assert np.array_equal(eligible(disguised), expected)
    assert np.array_equal(eligible(listed, keep_to_classes=False), expected)


def test_only_shortlisted_phrases_are_kept_in_memory(monkeypatch):
    monkeypatch.setattr(describing, "_PHRASE_SAMPLE", 30)
    pool = shortlisted(3)
    assert set(toy.TRAITS["cat"]) <= set(pool.names)
    assert len(pool.names) < len(toy.PHRASES) / 3

    # So small a sample misses some traits' directions, and strong denoising then drops the traits.
    monkeypatch.setattr(describing, "_DENOISED_SHARE", 0.45)
    pool = shortlisted(3)
    assert set(toy.TRUE_PHRASES) <= set(pool.names)
    assert len(pool.names) <= len(toy.TRUE_PHRASES) + 3


def test_a_tied_phrase_is_shortlisted_among_those_that_its_class_may_use():
    ties = {text: frozenset({1}) for text in toy.PHRASES}
    tied = replace(toy_task().candidates, classes=ties | {"fur": frozenset({0, 1, 2})})
    assert described(tied, CAT, shortlist=1) == {"fur"}
    assert described(tied, 0) == {"fur"}


def test_a_phrase_is_present_where_its_trait_is_and_seldom_elsewhere():
    model, task = run_recipe(toy_task(), Settings()), toy_task(seed=2, noise=0.1)
    for node, scores in zip(model.nodes, model.node_scores(task.vectors), strict=True):
        for concept in set(node.concepts) & set(toy.TRUE_PHRASES):
            has_it = np.array([concept in toy.TRAITS[name] for name in toy.CLASSES])[task.labels]
            is_present = scores[:, node.concepts.index(concept)] > 0
            assert is_present[has_it].mean() > 0.9 > 0.05 > is_present[~has_it].mean()


def test_a_phrase_that_no_class_shows_is_present_in_few_images():
    cosines = np.random.default_rng(0).normal(size=(2000, 5))
    centre, spread = phrase_scales(cosines, np.arange(2000) % 2)
    assert ((cosines - centre) / spread > 0.5).mean() == pytest.approx(0.05, abs=0.01)


def test_shared_words_make_synonyms_of_phrases_that_are_only_fairly_close():
    vectors = np.array([[1, 0, 0], [0.6, 0.8, 0], [0.6, 0, 0.8], [0, 1, 0]])
    texts = ("flared hem", "wide flared hem", "frayed hem", "flared hem on a lamp")
    with_a_detector = Synonyms(texts, vectors).among(np.arange(5))
    assert with_a_detector[0].tolist() == [True, True, False, False, False]
    assert with_a_detector[4].tolist() == [False, False, False, False, True]


COLOURS, PARTS = ("red", "blue", "green", "black", "white"), ("wing", "tail", "throat")
TABLE = tuple(f"{colour} {part}" for part in PARTS for colour in COLOURS)


@pytest.mark.parametrize(
    ("texts", "expected"), [(TABLE, 1), (toy.PHRASES, 0), (TABLE + toy.PHRASES[-15:], 0.5)]
)
def test_a_table_of_attributes_is_recognised(texts, expected):
    assert tabularity(texts) == expected


def test_contrast_sees_past_the_part_that_a_family_shares():
    axes = np.eye(8, dtype=np.float32)
    vectors = unit_rows([axes[colour] + axes[5 + part] for part in range(3) for colour in range(5)])
    offsets = axes[:5] - axes[:5].mean(axis=0)
    offsets[0] += 3 * axes[5]  # The red class's wings are always in view.
    plain, contrasted = (vectors @ offsets[0], contrast(offsets, Candidates(TABLE, vectors))[0])
    assert "blue wing" in {TABLE[row] for row in np.argsort(-plain)[:5]}
    assert {TABLE[row] for row in np.argsort(-contrasted)[:3]} == {f"red {part}" for part in PARTS}
