import numpy as np
import pytest

from whytree.arrays import unit_rows
from whytree.encode.encoder import DEFAULT_BACKBONE, Encoder
from whytree.measure.blank_frames import blank_frames, blank_vectors
from whytree.model.familiarity import Familiarity

MEANS = np.random.default_rng(0).normal(size=(8, 48)) * 0.5 + 2


def drawn(labels, seed):
    return unit_rows(MEANS[labels] + np.random.default_rng(seed).normal(size=(len(labels), 48)) / 2)


LABELS = np.arange(400) % 4


def test_few_false_alarms_and_more_outliers_caught_than_by_centroids():
    familiarity = Familiarity.of(drawn(LABELS, 1), LABELS)
    by_centroids = Familiarity(familiarity.centroids, familiarity.familiar_above)
    assert 0 < familiarity.unfamiliar(drawn(LABELS, 2)).mean() < 0.05
    outliers = drawn(LABELS + 4, 3)
    assert familiarity.unfamiliar(outliers).mean() > 0.95
    assert by_centroids.unfamiliar(outliers).mean() < 0.85


def test_copies_do_not_raise_the_bar():
    rows = np.repeat(range(100), 3)
    vectors, new = drawn(LABELS, 1)[rows], drawn(LABELS, 2)
    assert Familiarity.of(vectors, LABELS[rows], rows).unfamiliar(new).mean() < 0.06
    assert Familiarity.of(vectors, LABELS[rows]).unfamiliar(new).mean() > 0.15


def test_none_of_these_images_catch_a_near_class():
    def near(seed):
        return unit_rows(drawn(np.zeros(200, int), seed) + 0.3 * unit_rows(MEANS[5] - 2))

    plain = Familiarity.of(drawn(LABELS, 1), LABELS)
    sharpened = Familiarity.of(drawn(LABELS, 1), LABELS, outliers=near(4)[:30])
    assert sharpened.unfamiliar(near(5)).mean() > plain.unfamiliar(near(5)).mean() + 0.1
    assert sharpened.unfamiliar(drawn(LABELS, 2)).mean() < 0.06


def test_none_of_these_images_can_be_had_back_from_the_model():
    outliers = drawn(LABELS + 4, 3)[:20]
    kept = Familiarity.of(drawn(LABELS, 1), LABELS, outliers=outliers).neighbours
    assert (outliers @ kept.outlier_vectors().T).max(axis=1).min() > 0.9999


@pytest.mark.parametrize("labels", [[0, 1], [0, 0, 1], list(range(8)), [0] * 30 + [1]])
def test_tiny_sets_still_flag_what_is_far(labels):
    labels = np.array(labels)
    vectors = drawn(labels, 1)
    assert Familiarity.of(vectors, labels, np.zeros(len(labels), int)).unfamiliar(-vectors).all()


def test_its_size_is_bounded():
    labels = np.arange(9000) % 4
    assert len(Familiarity.of(drawn(labels, 1), labels).neighbours.examples) == 2048


def test_blank_frames_are_flagged_amid_varied_images(shared):
    data = np.load(shared / "embeddings/cifar100-test.npz")
    vectors, blanks = unit_rows(data["embeddings"]), blank_vectors(DEFAULT_BACKBONE, 768, None)
    familiarity = Familiarity.of(vectors[::3], data["labels"][::3], blanks=blanks)
    assert familiarity.unfamiliar(Encoder().encode_images(blank_frames())).all()
    assert familiarity.unfamiliar(vectors[1::3]).mean() < 0.05


def test_the_shipped_blank_vectors_are_the_default_encoders():
    encoded = Encoder().encode_images(blank_frames())
    assert (encoded * blank_vectors(DEFAULT_BACKBONE, 768, None)).sum(axis=1).min() > 0.99
