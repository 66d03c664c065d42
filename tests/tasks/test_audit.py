import numpy as np
import pytest
import toy


def meaningless(path, texts, seed):
    vectors = np.random.default_rng(seed).normal(size=(len(texts), toy.WIDTH))
    np.savez(path, embeddings=np.float32(vectors), texts=texts, backbone=toy.BACKBONE)
    return path


def nonsense(path, name, count, seed):
    return meaningless(path, [f"{name} {number}" for number in range(count)], seed)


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


def table(path, keys, says_yes):
    rows = [["image", *toy.TRUE_PHRASES]]
    rows += [[key, *(str(int(says_yes(key, p))) for p in toy.TRUE_PHRASES)] for key in keys]
    path.write_text("\n".join(map(",".join, rows)))
    return path


def has_trait(image, trait):
    return trait in toy.TRAITS[image.partition("/")[0]]


TEST_IMAGES = toy.images(per_class=10, seed=2).ids


def test_true_concepts_that_never_differ_within_a_class_are_not_confirmed(audit, fitted, tmp_path):
    rates = table(tmp_path / "rates.csv", toy.CLASSES, has_trait)
    result = audit(fitted("--nec", 3), "--marks", rates, "--json").json
    assert (result["grade"], result["truth_grade"]) == ("meaningful", "partly")
    assert "No concept is shown to tell the images of one class apart" in result["verdict"]
    assert "rates for whole classes: no single image was checked" in result["verdict"]
    assert result["accuracy"] > 0.9 > 0.5 > max(result["random_drawn"], result["random_selected"])
    assert result["sir"] == pytest.approx(100 * (result["accuracy"] / result["random_drawn"] - 1))
    assert result["decoy_share"] < 0.15
    assert result["truth"] > 0.8
    assert result["stability"] > 0.6  # Traits that a group shares can stand in for one another.
    for name in ("accuracy", "probe", "zero_shot", "random_drawn", "random_selected"):
        assert result["intervals"][name][0] <= result[name] <= result["intervals"][name][1]


@pytest.mark.parametrize(
    ("confirmed", "grades"), [(4, ("refuted", "noise")), (7, ("partly", "mixed"))]
)
def test_marks_on_images_overrule_the_decoy_test(audit, toy_model, tmp_path, confirmed, grades):
    """Of each class's ten images, only so many are marked as showing its traits."""
    marks = table(
        tmp_path / "marks.csv",
        TEST_IMAGES,
        lambda image, trait: has_trait(image, trait) and int(image[-5]) < confirmed,
    )
    result = audit(toy_model, "--marks", marks, "--resamples", 0, "--json").json
    assert (result["truth_grade"], result["grade"], result["decoy_grade"]) == (
        *grades,
        "meaningful",
    )
    assert result["truth"] == pytest.approx(confirmed / 10, abs=0.04)
    assert result["truth_rows"] == "images"
    assert "whytree teach" in result["verdict"]
    assert "--concepts" not in result["verdict"]


def test_a_few_marks_decide_nothing(audit, toy_model, tmp_path):
    marks = table(tmp_path / "marks.csv", TEST_IMAGES[:2], has_trait)
    said = " ".join(audit(toy_model, "--marks", marks, "--resamples", 0).out.split())
    assert said.startswith("Unchecked: marks cover only")
    assert "add the answers to the table" in said


@pytest.mark.parametrize("flags", [(), ("--nec", 3), ("--method", "cbm")])
def test_a_short_list_passes_however_many_weights_pad_it_out(audit, fitted, tmp_path, flags):
    toy.written(tmp_path / "short.npz", toy.phrases(toy.TRUE_PHRASES))
    result = audit(fitted(*flags, concepts=tmp_path / "short.npz"), "--resamples", 0, "--json").json
    assert (result["grade"], result["truth_grade"]) == ("meaningful", "unchecked")
    assert result["verdict"].startswith("Unchecked")
    assert "cannot show that a reason is true" in result["verdict"]


def test_unrelated_concepts_are_called_noise(audit, fitted, tmp_path):
    model = fitted(concepts=nonsense(tmp_path / "unrelated.npz", "jargon", 300, seed=6))
    said = " ".join(audit(model, "--resamples", 0).out.split())
    assert "Warning: the concepts are no better than noise" in said
    assert "--concepts" not in said


def test_taught_concepts_are_held_against_shuffled_marks(audit, fitted, tmp_path):
    """The phrases' vectors mean nothing here, so only the marks can classify."""
    jargon = meaningless(tmp_path / "jargon.npz", toy.TRUE_PHRASES, seed=6)
    marks = table(tmp_path / "marks.csv", toy.images().ids, has_trait)
    model = fitted("--marks", marks, "--set", "holdout.enabled=true", concepts=jargon)
    result = audit(model, "--resamples", 0, "--json").json
    assert result["accuracy"] > 0.9 > 0.5 > max(result["random_selected"], result["random_drawn"])
    assert result["decoy_reasons"] < 0.1
    assert (result["truth_rows"], result["truth_grade"]) == ("held_out", "partly")
    assert result["truth"] == pytest.approx(result["truth_of_class_table"], abs=0.1)


def test_images_that_the_model_was_trained_on_are_noticed(audit, toy_model, toy_files):
    outcome = audit(toy_model, "--test", toy_files / "train.npz", "--resamples", 0, "--json")
    assert outcome.json["trained_on"] == 240
    assert "fitted on 240 of the 240 test images" in outcome.json["verdict"]
    assert "flatter" in outcome.err


def test_training_images_that_are_left_out_do_not_flatter(audit, toy_model, tmp_path):
    train, test = toy.images(), toy.images(per_class=10, seed=2)
    vectors, labels = np.vstack([train.vectors[:5], test.vectors]), [0] * 5 + [*test.labels]
    np.savez(tmp_path / "mixed.npz", embeddings=vectors, labels=labels, classes=toy.CLASSES)
    result = audit(toy_model, "--test", tmp_path / "mixed.npz", "--resamples", 0, "--json").json
    assert (result["images"], result["trained_on"]) == (80, 5)
    assert "flatter" not in result["verdict"]


@pytest.mark.parametrize("method", ["cfm", "cbm", "pcbm-h", "labo", "res-cbm"])
def test_every_kind_of_concept_model_gets_its_controls(audit, fitted, method):
    model = fitted("--method", method, "--budget", 16)
    result = audit(model, "--resamples", 0, "--json").json
    assert None not in [result[key] for key in ("random_drawn", "random_selected", "decoy_share")]
    assert 0 <= result["decoy_reasons"] < 0.4


def test_a_model_without_concepts_says_so(audit, fitted):
    result = audit(fitted("--method", "probe"), "--json").json
    assert (result["decoy_share"], result["grade"]) == (None, "untested")
    assert result["accuracy"] == result["probe"]


def test_changed_concepts_are_pointed_out(audit, toy_model, tmp_path):
    other = nonsense(tmp_path / "other.npz", "jargon", 30, seed=6)
    outcome = audit(toy_model, "--concepts", other, "--resamples", 0, "--anec", "--json")
    assert "not the ones that the model was fitted from" in outcome.err
    by_nec = outcome.json["by_nec"]
    assert list(by_nec) == ["5", "10", "15", "20", "25", "30"]
    assert outcome.json["anec_5"] == by_nec["5"]
    assert outcome.json["anec_mean"] == pytest.approx(np.mean(list(by_nec.values())))


def test_a_right_model_is_not_noise_where_one_class_is_nearly_all(audit, toy_model, tmp_path):
    images = toy.images(per_class=100, seed=3, noise=0.05)
    toy.written(tmp_path / "skewed.npz", images.take(np.arange(103)))
    result = audit(toy_model, "--test", tmp_path / "skewed.npz", "--resamples", 0, "--json").json
    assert result["accuracy"] == 1
    assert result["grade"] != "noise"
