"""Parts, on made-up grids of tokens with things planted in them."""

import tracemalloc

import numpy as np
import pytest

from whytree.data.features import Features
from whytree.data.grids import Grid, TokenGrids
from whytree.learn.parts import pictures
from whytree.learn.parts.pictures import Pictures
from whytree.learn.parts.scale import scale_by_trial, scale_for_boxes
from whytree.learn.parts.search import best_of, search
from whytree.learn.parts.taught import classes_shown, first_detector, taught_part
from whytree.learn.parts.training import auc
from whytree.marks.marks import Marks
from whytree.model.kinds.parts import Parts, Support

DEPTH, PATCH, TOKENS = 24, 10, "tokens"
THINGS = 9 * np.eye(DEPTH, dtype=np.float32)


def scenes(shown, seed=0):
    """Noise of several shapes, with thing `n` at one inner patch where `shown[:, n]` holds."""
    random, grids, centres = np.random.default_rng(seed), [], {}
    for row, things in enumerate(shown):
        grid = random.normal(size=(8, 8 + row % 3, DEPTH)).astype(np.float32)
        for thing, cell in zip(np.flatnonzero(things), random.permutation(36), strict=False):
            down, across = 1 + cell // 6, 1 + cell % 6
            grid[down, across] += THINGS[thing]
            centres[row, thing] = (across + 0.5) * PATCH, (down + 0.5) * PATCH
        grids.append(grid)
    return grids, centres


def lazy(grids):
    return TokenGrids.of(grids, [(PATCH * one.shape[1], PATCH * len(one)) for one in grids])


def features(grids):
    return Features(np.zeros((len(grids), 0)), {TOKENS: lazy(grids)})


def classes(count, each=24):
    """The last class is the normal one, which has no column."""
    return np.repeat(np.eye(count + 1, count, dtype=bool), each, axis=0)


def find(grids, present, **options):
    labelled = Pictures.of(lazy(grids), present, feature=TOKENS, **options)
    return search(labelled, range(present.shape[1]))


def things_of(parts):
    return [part.block.weights.argmax() for part in parts]


def holds(box, point):
    return box[0] < point[0] < box[2] and box[1] < point[1] < box[3]


def first_channel():
    """A part whose logit is a token's first value."""
    return Parts.single("a", TOKENS, THINGS[0] / 9, 0, -2, Support(1.0, 1, 1, 0, 1, ()))


def test_each_of_several_labels_gets_one_part_that_finds_it_in_new_pictures():
    present = np.random.default_rng(0).random((90, 3)) < 0.4
    grids, centres = scenes(present)
    found = find(grids, present)
    assert [part.classes for part in found] == [[0], [1], [2]]
    for label, part in enumerate(found):
        assert np.mean((part.scores > 0.5) == present[:, label]) > 0.97
        assert len(part.support.exemplars) == 5
        assert all(holds(one.box, centres[int(one.key), label]) for one in part.support.exemplars)

    parts = Parts.joined([part.block for part in found])
    grids, centres = scenes(present, seed=1)
    scores, boxes = parts.scores(features(grids)), parts.boxes(features(grids))
    assert np.mean((seen := scores > 0.5) == present) > 0.98
    assert [[bool(own) for own in picture] for picture in boxes] == seen.tolist()
    assert all(holds(boxes[r][c][0], centres[r, c]) for r, c in np.argwhere(seen & present))
    assert parts.keeping([1]).scores(features(grids)) == pytest.approx(scores[:, [1]], abs=1e-5)


def test_two_signs_of_a_class_are_two_parts_and_a_seed_repeats_them():
    present = classes(1, 40)
    grids, _ = scenes(np.hstack([present, present]))
    found, again = find(grids, present), find(grids, present)
    assert sorted(things_of(found)) == [0, 1]
    np.testing.assert_array_equal([one.scores for one in found], [one.scores for one in again])


def test_more_labels_than_one_batch_each_get_their_own_part():
    present = classes(9, 14)
    found = find(scenes(present)[0], present)
    for label in range(9):
        assert things_of(best_of([part for part in found if part.classes == [label]])) == [label]


def test_a_corner_tag_is_a_part():
    present = classes(1)
    grids, _ = scenes(np.zeros_like(present))
    for row in np.flatnonzero(present):
        grids[row][0, 0] += THINGS[0]
    (part,) = find(grids, present)
    assert {one.box[:2] for one in part.support.exemplars} == {(0, 0)}


@pytest.mark.parametrize(("row", "parts"), [(0, 0), (3, 1)])
def test_a_faint_sign_is_a_part_unless_it_is_on_the_border(row, parts):
    present = classes(1)
    grids, _ = scenes(np.zeros_like(present))
    for grid, is_tinted in zip(grids, present[:, 0], strict=True):
        grid[..., 0] *= 0.3
        grid[row, 3:5] = 2 * THINGS[1] + 0.07 * is_tinted * THINGS[0]
    assert len(find(grids, present)) == parts


def test_labels_that_nothing_shows_get_no_part():
    present = classes(3)
    assert find(scenes(np.zeros_like(present))[0], present) == []


def test_what_recurs_only_within_groups_is_no_part():
    present, groups = classes(1, 40), np.arange(80) // 4
    grids, _ = scenes(np.eye(20, dtype=bool)[groups])
    assert find(grids, present, groups=groups) == []


def clicked(count, points):
    """One column of marks, with a yes at each row's point."""
    values = np.full((count, 1), np.nan, np.float32)
    values[list(points)] = 1
    places = [(row, 0, *point, *point) for row, point in points.items()]
    return Marks(("spot",), values, places=np.array(places, dtype=int))


def teach(grids, present, marks, **options):
    return taught_part(Pictures.of(lazy(grids), present, feature=TOKENS), marks, [0], **options)


@pytest.mark.parametrize("thing", [0, 1])
def test_clicks_choose_between_two_signs(thing):
    present = classes(1, 40)
    grids, centres = scenes(np.hstack([present, present]))
    marks = clicked(80, {row: centres[row, thing] for row in range(5)})
    assert things_of([teach(grids, present, marks)]) == [thing]
    first = first_detector(lazy(grids), marks, TOKENS).scores(features(grids))
    assert auc(first[:, 0], present[:, 0]) > 0.95


def test_a_clicked_thing_is_not_seen_in_the_pictures_of_its_class_that_lack_it():
    present = classes(1, 40)
    has_thing = np.arange(80) < 20
    grids, centres = scenes(np.c_[has_thing, present])
    marks = clicked(80, {row: centres[row, 0] for row in range(5)})
    part = teach(grids, present, marks, in_all=False)
    seen = part.block.scores(features(grids))[:, 0] > 0.5
    assert seen[has_thing].all()
    assert seen[20:40].mean() < 0.2
    assert part.support.pictures == 40


def test_clicks_on_nothing_do_not_lend_their_name_to_another_sign():
    present = classes(1, 40)
    grids, _ = scenes(present)
    for grid in grids:
        grid[0, 0] = 0.2 * THINGS[0]  # Enough to start the detector towards the true sign.
    marks = clicked(80, dict.fromkeys(range(5), (1, 1)))
    assert "not where you pointed" in teach(grids, present, marks)


def test_a_clicked_thing_that_the_other_pictures_show_too_is_not_borne_out():
    present = classes(1, 40)
    grids, centres = scenes(np.ones_like(present))
    marks = clicked(80, {row: centres[row, 0] for row in range(5)})
    assert "do not bear it out" in teach(grids, present, marks)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_part_that_learns_from_some_of_its_class_is_not_judged_by_what_it_learned_from(seed):
    """With few patches and many dimensions, a detector knows the noise that it was trained on."""
    noise = list(np.random.default_rng(seed).normal(size=(60, 3, 3, 96)))
    marks = clicked(60, dict.fromkeys(range(5), (15, 15)))
    assert "do not bear it out" in teach(noise, classes(1, 30), marks, in_all=False)


def test_clicks_go_to_the_label_that_their_pictures_share():
    present = np.random.default_rng(0).random((90, 3)) < (0.9, 0.3, 0.3)
    marks = clicked(90, dict.fromkeys(np.flatnonzero(present[:, 2])[:5], (1, 1)))
    assert classes_shown(present, marks, "abc") == [2]
    assert classes_shown(present, marks, ["a", "Spot", "c"]) == [1]


@pytest.mark.parametrize(
    ("shows_from", "probe_sees", "tried", "chosen"),
    [(0.1, False, [0.1], 0.1), (0.5, False, [0.1, 0.25, 0.5], 0.5), (0.5, True, [], None)],
)
def test_the_scale_rises_until_the_sign_shows_unless_the_whole_picture_shows_it(
    shows_from, probe_sees, tried, chosen
):
    present, asked = classes(1, 60), []
    vectors = np.random.default_rng(0).normal(size=(120, 8)) + 9 * present * probe_sees

    def encoded(rows, scale):
        asked.append(scale)
        assert len(rows) < len(present)
        return lazy(scenes(present[rows] & (scale >= shows_from))[0])

    unread = Pictures.of(lazy([]), present)
    assert scale_by_trial(unread, "a", vectors, Marks.none(120), encoded, 0.1, 2000) == chosen
    assert asked == tried


@pytest.mark.parametrize(("side", "scale"), [(0, None), (300, 0.1), (50, 0.5), (2, 2)])
def test_the_scale_follows_the_size_of_the_boxes(side, scale):
    assert scale_for_boxes(np.array([[0, 0, 9, 9, 9 + side, 9 + side]]), 0.1, 2000) == scale


def test_the_sample_is_bounded(monkeypatch):
    monkeypatch.setattr(pictures, "_PICTURES", 40)
    monkeypatch.setattr(pictures, "_OTHERS", 20)
    present = classes(1, 100)
    grids, _ = scenes(present)
    assert len(Pictures.of(lazy(grids), present).sample([0])) == 40
    (part,) = find(grids, present)
    assert np.mean((part.scores > 0.5) == present[:, 0]) > 0.98


def test_boxes_are_connected_places_strongest_first_in_the_picture_s_pixels():
    grid = np.full((10, 20, DEPTH), -5, dtype=np.float32)
    grid[2, 2], grid[3, 3], grid[3, 4] = 1, 2, -1  # One place, with its faint edge.
    grid[9, 19], grid[6, 10] = 3, -1  # A stronger one, and a faint patch alone.
    boxes = first_channel().boxes(features([grid, grid + 6, grid - 6]))
    assert boxes == [[[(185, 85, 200, 100), (15, 15, 55, 45)]], [[]], [[]]]
    for shown in grid, grid - 6:
        box, peak = first_channel().likeliest_place(features([shown]))
        assert [*box, *peak] == pytest.approx([0.925, 0.85, 1, 1, 0.975, 0.95])


def test_a_huge_grid_is_never_held_as_floats():
    def read():
        codes = np.full((2000, 1000, DEPTH), -5, np.int8)
        codes[1990, 3] = 5
        return codes

    grid = Grid((10_000, 20_000), read, np.float32)
    huge = Features(np.zeros((2, 0)), {TOKENS: TokenGrids([grid] * 2)})
    tracemalloc.start()
    assert (first_channel().scores(huge) > 0.9).all()
    assert first_channel().boxes(huge) == [[[(25, 19_895, 45, 19_915)]]] * 2
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * read().nbytes
