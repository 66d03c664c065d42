"""What stands in for the images that a fit lacks: noise around those it has, and class names."""

from dataclasses import replace

import numpy as np

from whytree.arrays import Floats, Ints, unit_rows
from whytree.learn.tree import constants
from whytree.learn.tree.images import Images


def noise_covariance(images: Images, embedded: Images, round_part: Floats) -> Floats:
    """How the features of a class's further images may differ from those of its known ones.

    It is the covariance within classes, shrunk toward a guess where few images estimate it, and
    scaled down as the images come to show their variation themselves. The guess is that a class
    varies as the classes do among themselves, and a little in every direction of the embedding.
    `round_part` is the covariance that unit noise in the embedding would give the features.
    """
    between = float(np.trace(embedded.between))
    within, trust, level = 0 * round_part, 0.0, constants.WITHIN_TO_BETWEEN * between
    if degrees_of_freedom := len(images.labels) - len(images.counts):
        unbiasing = 1 / float(np.mean(1 - 1 / images.counts))
        within, level = unbiasing * images.within, unbiasing * float(np.trace(embedded.within))
        trust = degrees_of_freedom / (degrees_of_freedom + constants.GUESS_WORTH)
    guess = constants.ROUND_SHARE * round_part / len(embedded.mean)
    guess += (1 - constants.ROUND_SHARE) * images.between / max(between, 1e-12)
    lacking = float(np.mean(images.counts**-0.5))
    strength = constants.LEAST_NOISE + (constants.MOST_NOISE - constants.LEAST_NOISE) * lacking
    return np.asarray(strength * (trust * within + (1 - trust) * level * guess), dtype=np.float32)


def detection_variance(n_images: int) -> float:
    """The noise that each probability has of its own, beside that of the image."""
    return float(np.interp(n_images, constants.AT_IMAGE_COUNTS, constants.DETECTION_NOISES)) ** 2


def name_shares(counts: Ints) -> Floats:
    """How far each class's centroid may move toward its name: not at all, given enough images."""
    worth = constants.NAME_WORTH
    shares = worth / (worth + counts) - worth / (worth + constants.ENOUGH_WITHOUT_NAME)
    return np.maximum(shares, 0).astype(np.float32)


def leaning_on_names(images: Images, names: Floats, shares: Floats) -> Images:
    """The images with each class moved toward where the vector of its name expects it.

    A name counts as far as it agrees with the class's images, so `class_3` counts for nothing.
    """
    names = names - names.mean(axis=0)
    agreement = np.einsum("ij,ij->i", unit_rows(names), unit_rows(images.offsets))
    shares = shares * np.clip(agreement / constants.NAME_AGREEMENT, 0, 1)
    # A name is a zero-shot classifier's weights. Under Gaussian noise, the centroid that calls for
    # such weights is their product with the covariance.
    noise = noise_covariance(images, images, np.eye(len(images.mean), dtype=np.float32))
    expected = unit_rows(names @ noise) * np.linalg.norm(images.offsets, axis=1, keepdims=True)
    leanings = shares[:, None] * (expected - images.offsets)
    leanings -= leanings.mean(axis=0)
    return replace(images, offsets=images.offsets + leanings, leanings=leanings)
