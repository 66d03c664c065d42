from dataclasses import replace

import numpy as np
import pytest
import toy

from whytree.data.embeddings import write_embeddings


def nonsense(path, name, count, seed):
    vectors = toy.unit_rows(np.random.default_rng(seed).normal(size=(count, toy.WIDTH)))
    texts = tuple(f"{name} {number}" for number in range(count))
    write_embeddings(
        path, replace(toy.phrases(), vectors=vectors, names=texts, labels=np.full(count, -1))
    )
    return path


@pytest.fixture
def audit(cli, toy_files, tmp_path):
    def run(model, *flags):
        random = nonsense(tmp_path / "random.npz", "gibberish", 300, seed=5)
        data = ["--train", toy_files / "train.npz", "--test", toy_files / "test.npz"]
        return cli("audit", model, *data, "--random", random, *flags)

    return run


@pytest.fixture
def fitted(cli, toy_files, tmp_path):
    def run(*flags, concepts=toy_files / "concepts.npz"):
        quick = ["--set", "holdout.enabled=false", "-o", tmp_path / "m"]
        cli("fit", toy_files / "train.npz", "--concepts", concepts, *quick, *flags)
        return tmp_path / "m"

    return run


def test_true_concepts_pass(audit, fitted, tmp_path):
    rows = [["class", *toy.PHRASES]]
    rows += [
        [name, *(str(int(p in traits)) for p in toy.PHRASES)] for name, traits in toy.TRAITS.items()
    ]
    (tmp_path / "rates.csv").write_text("\n".join(map(",".join, rows)))
    result = audit(fitted("--nec", 3), "--truth", tmp_path / "rates.csv", "--json").json
    assert result["grade"] == "meaningful"
    assert result["accuracy"] > 0.9 > 0.5 > max(result["random_drawn"], result["random_selected"])
    assert result["sir"] == pytest.approx(100 * (result["accuracy"] / result["random_drawn"] - 1))
    assert result["decoy_share"] < 0.15
    assert min(result["stability"], result["truth"]) > 0.8
    for name in ("accuracy", "probe", "zero_shot", "random_drawn", "random_selected"):
        assert result["intervals"][name][0] <= result[name] <= result["intervals"][name][1]


def test_unrelated_concepts_are_called_noise(audit, fitted, tmp_path):
    model = fitted(concepts=nonsense(tmp_path / "unrelated.npz", "jargon", 300, seed=6))
    assert "Warning: the concepts are no better than noise" in audit(model, "--resamples", 0).out


@pytest.mark.parametrize("method", ["cfm", "cbm", "pcbm-h", "labo", "res-cbm"])
def test_every_kind_of_concept_model_gets_its_controls(audit, fitted, method):
    model = fitted("--method", method, "--budget", 16)
    result = audit(model, "--resamples", 0, "--json").json
    assert None not in [result[key] for key in ("random_drawn", "random_selected", "decoy_share")]


def test_a_model_without_concepts_says_so(audit, fitted):
    result = audit(fitted("--method", "probe"), "--json").json
    assert (result["decoy_share"], result["grade"]) == (None, "untested")
    assert result["accuracy"] == result["probe"]


def test_changed_concepts_are_pointed_out(audit, toy_model, tmp_path):
    other = nonsense(tmp_path / "other.npz", "jargon", 30, seed=6)
    outcome = audit(toy_model, "--concepts", other, "--resamples", 0, "--anec", "--json")
    assert "not the ones that the model was fitted from" in outcome.err
    assert outcome.json["anec_mean"] == pytest.approx(
        np.mean(list(outcome.json["by_nec"].values()))
    )


def test_a_right_model_is_not_noise_where_one_class_is_nearly_all(audit, toy_model, tmp_path):
    images = toy.images(per_class=100, seed=3, noise=0.05)
    write_embeddings(tmp_path / "skewed.npz", images.take(np.arange(103)))
    result = audit(toy_model, "--test", tmp_path / "skewed.npz", "--resamples", 0, "--json").json
    assert result["accuracy"] == 1
    assert result["grade"] != "noise"
