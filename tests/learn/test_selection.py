from dataclasses import replace

import numpy as np
import pytest
import toy
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score

from whytree.arrays import unit_rows
from whytree.concepts.candidates import Candidates
from whytree.learn.task import Task
from whytree.model.tree import Tree
from whytree.research.flow import lasso
from whytree.research.flow.selection import select_concepts
from whytree.research.flow.submodular import (
    discriminability,
    facility_location,
    labo_choice,
)
from whytree.settings import Settings
from whytree.settings.parsing import updated

TASK = toy.task()
TREE = Tree.from_nested([[0, 1, 2], [3, 4], [5, 6, 7]])


def chosen(changes, task=TASK, budget=12):
    settings = updated(Settings(), {"allocation.alpha": 0} | changes)
    picks = select_concepts(task, TREE, budget, settings)
    return [[task.candidates.texts[row] for row in rows] for rows in picks]


@pytest.mark.parametrize("selector", ["lasso", "submodular"])
def test_a_node_gets_what_tells_its_branches_apart(selector):
    _, mammals, birds, vehicles = chosen({"selection.selector": selector})
    assert set(mammals) == {"whiskers", "wet nose", "hooves"}
    assert set(birds[:2]) == {"brown streaks", "long neck"}
    assert {"cargo bed", "row of windows"} < set(vehicles)


def test_similarity_takes_the_highest_mean_cosines():
    means = (TASK.vectors[np.isin(TASK.labels, [3, 4])] @ TASK.candidates.vectors.T).mean(axis=0)
    expected = [toy.PHRASES[row] for row in np.argsort(-means)[:3]]
    assert chosen({"selection.selector": "similarity"})[2] == expected


def test_random_choice_follows_the_seed_and_differs_between_nodes():
    first, again, other = (chosen({"selection.selector": "random", "seed": s}) for s in (0, 0, 1))
    assert first == again != other
    assert first[0] != first[1]


def test_orthogonality_takes_one_phrase_from_each_cluster():
    jitter = np.random.default_rng(0).normal(scale=0.002, size=(12, toy.WIDTH))
    vectors = unit_rows(np.repeat(TASK.candidates.vectors[:3], 4, axis=0) + jitter)
    texts = tuple(f"{cluster}{member}" for cluster in "abc" for member in range(4))
    task = replace(TASK, candidates=Candidates(texts, vectors))
    root = chosen({"selection.selector": "orthogonality"}, task)[0]
    assert sorted(text[0] for text in root) == ["a", "b", "c"]


def test_a_node_keeps_to_its_classes_lists_unless_they_have_none():
    lists = {text: frozenset([5]) for text in toy.PHRASES} | {"beak": frozenset([0])}
    _, mammals, birds, _ = chosen(
        {}, replace(TASK, candidates=replace(TASK.candidates, classes=lists))
    )
    assert mammals == ["beak"]
    assert "long neck" in birds


def test_the_working_set_reaches_liblinears_answer_on_all_columns():
    random = np.random.default_rng(0)
    scores = random.normal(size=(300, 200))
    wanted = scores[:, :50] @ random.normal(size=50) > 3
    whole = LogisticRegression(
        C=0.2, l1_ratio=1, solver="liblinear", intercept_scaling=1000, tol=1e-8, max_iter=1000
    ).fit(scores, wanted)
    weights, _ = lasso.solve_lasso(scores, wanted, 0.2)
    assert np.count_nonzero(weights) > 32  # more than the first working set holds
    np.testing.assert_allclose(weights, whole.coef_[0], atol=0.01)


def test_a_lasso_that_zeroes_everything_still_ranks_by_gradient():
    mammals = chosen({"selection.inverse_strength": 1e-6})[1]
    assert set(mammals) == {"whiskers", "wet nose", "hooves"}


def test_rankings_are_paid_for_once(tmp_path, monkeypatch):
    solved, rank = [], lasso._rank
    monkeypatch.setattr(lasso, "_rank", lambda *args: solved.append(1) or rank(*args))
    stored = {"selection.cache": str(tmp_path / "rankings")}
    lasso._remembered.clear()
    first = chosen({})
    assert [texts[:3] for texts in chosen(stored | {"seed": 1}, budget=20)] == first
    lasso._remembered.clear()
    assert chosen(stored) == first
    assert len(solved) == 4

    cut_short, wrong, *_ = (tmp_path / "rankings").iterdir()
    cut_short.write_bytes(cut_short.read_bytes()[:140])
    np.save(wrong, np.zeros(len(toy.PHRASES), dtype=np.int32))
    lasso._remembered.clear()
    assert chosen(stored) == first
    assert len(solved) == 6
    chosen(stored, toy.task(seed=5))
    assert len(solved) == 10


def test_the_sample_is_proportional_with_a_floor(monkeypatch):
    labels, taken, take = np.repeat([0, 1, 2, 3], [800, 150, 45, 5]), [], Task.take
    monkeypatch.setattr(Task, "take", lambda task, rows: taken.append(rows) or take(task, rows))
    task = Task(TASK.vectors[labels * 30], labels, toy.CLASSES[:4], TASK.candidates, None)
    sampling = {"images": 100, "images_per_class": 10, "selector": "random"}
    select_concepts(task, Tree.flat(4), 4, Settings(selection=sampling))
    assert np.bincount(labels[taken[0]]).tolist() == [80, 15, 10, 5]


def test_lazy_greedy_equals_plain_greedy():
    random = np.random.default_rng(0)
    vectors, relevance = unit_rows(random.normal(size=(40, 6))), random.random(40)

    def worth(rows):
        return relevance[rows].sum() + 50 * (vectors[rows] @ vectors.T).max(axis=0).mean()

    picks = []
    for _ in range(8):
        picks.append(max(set(range(40)) - set(picks), key=lambda row: worth([*picks, row])))
    assert facility_location(vectors, 8, relevance, coverage=0.5).tolist() == picks


def test_discriminability_adds_up_to_the_mutual_information():
    counts = np.array([[6, 1], [2, 2], [2, 7]])
    parts = discriminability(counts / 100)
    assert parts.sum() == pytest.approx(mutual_info_score(None, None, contingency=counts))
    assert parts[1] == pytest.approx(0)


def test_labo_gives_no_phrase_to_two_classes():
    rows, owners = labo_choice(TASK.candidates, [[label] for label in range(8)], TASK.centroids, 3)
    assert len(set(rows)) == len(rows)
    assert owners[:8].tolist() == list(range(8))  # The classes take turns.
    assert toy.PHRASES.index("long neck") in rows[owners == toy.CLASSES.index("swan")]
