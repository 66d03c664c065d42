"""Only what is known to be for training is trained on, and a patient is held out whole."""

import json
from collections import Counter
from itertools import product

import numpy as np
import pydicom
import pytest
from pictures import encoded, plant, put, shape
from readers import encoder, fit, rows_of

from whytree import WhytreeError, WhytreeWarning

TEST_NAMES = ["holdout", "test_ood", "evaluation", "Test 2", "test_dev"]


def sizes(path):
    return Counter(row.split for row in rows_of(path))


def groups_of(path, **settings):
    return [row.group for row in rows_of(path, **settings)]


def in_folders(root, splits, pattern="{split}/{label}/{split}.png"):
    paths = [pattern.format(split=split, label=label) for split in splits for label in "ab"]
    plant(root, *paths)
    return root


def by_class(root, splits):
    return in_folders(root, splits, "{label}/{split}/1.png")


def in_a_column(root, splits, column="split"):
    in_folders(root, splits, "{label}/{split}.png")
    rows = [f"{label}/{split}.png,{label},{split}" for split in splits for label in "ab"]
    return put(root / "all.csv", "\n".join([f"path,label,{column}", *rows]))


def in_a_column_of_another_name(root, splits):
    return in_a_column(root, splits, "usage")


def beside_class_folders(root, splits):
    return in_a_column(root, splits).parent


def in_a_tables_paths(root, splits):
    in_folders(root, splits, "images/{split}/{label}.png")
    rows = [f"images/{split}/{label}.png,{label}" for split in splits for label in "ab"]
    return put(root / "all.csv", "\n".join(rows))


def in_a_document(root, splits):
    in_folders(root, splits, "{split}{label}.png")
    lists = {split: [{"path": f"{split}{c}.png", "label": c} for c in "ab"] for split in splits}
    return put(root / "all.json", json.dumps(lists))


def in_cvat(root, splits):
    in_folders(root, splits, "images/{split}/{label}.png")
    image = '<image name="{1}.png" subset="{0}"><tag label="{1}"/></image>'
    images = "".join(image.format(split, label) for split in splits for label in "ab")
    return put(root / "annotations.xml", f"<annotations>{images}</annotations>").parent


def a_table_each(root, splits):
    for split in splits:
        put(root / f"{split}.csv", f"path,label\n{split}a.png,a\n{split}b.png,b")
    return in_folders(root, splits, "{split}{label}.png")


def a_list_each(root, splits):
    for split in splits:
        put(root / f"{split}.txt", f"a/{split}.png\nb/{split}.png")
    return in_folders(root, splits, "{label}/{split}.png")


def in_an_embedding_file(root, splits):
    vectors, labels = np.eye(2 * len(splits)), ["a", "b"] * len(splits)
    np.savez(root / "a.npz", embeddings=vectors, labels=labels, splits=np.repeat(splits, 2))
    return root / "a.npz"


ANY_NAME = [in_folders, by_class, in_a_column, beside_class_folders, in_a_tables_paths]
ANY_NAME += [in_a_document, in_cvat, in_an_embedding_file]


@pytest.mark.parametrize("name", TEST_NAMES)
@pytest.mark.parametrize(
    "laid", [*ANY_NAME, in_a_column_of_another_name, a_table_each, a_list_each]
)
def test_a_test_split_under_any_usual_name(tmp_path, laid, name):
    rows = rows_of(laid(tmp_path, ["train", name]))
    assert sorted((row.split, row.label) for row in rows) == [*product(["test", "train"], "ab")]


@pytest.mark.parametrize("others", [["site B"], ["not_train"], ["test", "test_ood"]])
@pytest.mark.parametrize("laid", ANY_NAME)
def test_any_other_split_keeps_its_name(tmp_path, laid, others):
    rows = rows_of(laid(tmp_path, ["train", *others]))
    assert {(row.split, row.label) for row in rows} == {*product(["train", *others], "ab")}


@pytest.mark.parametrize("laid", [in_folders, in_a_column, in_an_embedding_file])
def test_any_other_split_is_named_and_neither_learned_nor_measured(tmp_path, laid):
    data = laid(tmp_path, ["train", "test", "test_ood"])
    with pytest.warns(WhytreeWarning, match=r"left out test_ood \(2 images\)"):
        classifier = fit(data)
    assert classifier.to_dict()["card"]["data"]["per_class"] == {"a": 1, "b": 1}
    assert classifier.evaluate(data)["images"] == 2


def test_splits_further_down_are_no_classes(tmp_path):
    in_folders(tmp_path / "data", ["train", "test"])
    assert sizes(plant(tmp_path, "docs/figure.png")) == {"train": 2, "test": 2, "unassigned": 1}


def test_a_test_folder_inside_each_class_but_not_a_concept_named_split(tmp_path):
    put(plant(tmp_path, "a/1.png", "b/1.png") / "marks.csv", "image,split\na/1.png,yes\nb/1.png,no")
    assert sizes(tmp_path) == {"train": 2}
    assert sizes(plant(tmp_path, "a/test/1.png", "b/test/1.png")) == {"train": 2, "test": 2}


def test_a_class_named_train_is_no_split(tmp_path):
    paths = ["car/images/1.png", "test tube/images/1.png", "train/images/1.png"]
    assert sizes(plant(tmp_path, *paths)) == {"train": 3}
    table = put(tmp_path / "a.csv", "\n".join(f"{path},{path[:3]}" for path in paths))
    assert sizes(table) == {"train": 3}


@pytest.mark.parametrize(
    ("column", "values", "expected"),
    [
        ("split", ["", "", "test"], {"train": 2, "test": 1}),
        ("split", ["train", "", "test"], {"train": 1, "unassigned": 1, "test": 1}),
        ("split", ["train", "ｔｒａｉｎ", "test"], {"train": 2, "test": 1}),
        ("is_test", ["0", "0", "1"], {"train": 2, "test": 1}),
        ("is_training_image", ["yes", "yes", "no"], {"train": 2, "test": 1}),
    ],
)
def test_blanks_and_flags(tmp_path, column, values, expected):
    rows = [f"{row}.png,a,{value}" for row, value in enumerate(values)]
    plant(tmp_path, "0.png", "1.png", "2.png")
    assert sizes(put(tmp_path / "a.csv", "\n".join([f"path,label,{column}", *rows]))) == expected


def test_numbered_splits_are_refused(refused, tmp_path):
    table = in_a_column(tmp_path, ["0", "1"])
    assert "no train split, only 0 (2 images) and 1" in refused("fit", table, "-o", tmp_path / "m")


def test_groups_come_from_the_labels_or_from_a_table_beside_class_folders(tmp_path, caplog):
    plant(tmp_path, "cat/a.png", "cat/b.png", "dog/c.png", "dog/d.png")
    rows = "image_id,lesion_id,patient_id,dx\na,7,1,x\nb,7,1.0,x\nc,8,2,y\nd,,2,y"
    for path in (tmp_path, put(tmp_path / "metadata.csv", rows)):
        caplog.clear()
        with caplog.at_level("INFO", "whytree"):
            assert groups_of(path) == list("1122")
        assert "grouped by 'patient_id'" in caplog.text
        assert groups_of(path, groups="none") == [None] * 4
        with pytest.warns(WhytreeWarning, match="no 'lesion_id' is given for .*d.png"):
            assert groups_of(path, groups="Lesion ID") == ["7", "7", "8", None]
        with pytest.raises(WhytreeError, match="no column 'site'.*'lesion_id'"):
            fit(path, groups="site")


def test_a_model_looks_for_its_own_column_and_then_for_a_usual_one(cli, tmp_path):
    def table(name, **columns):
        vectors = np.random.default_rng(len(name)).normal(size=(4, 64))
        np.savez(tmp_path / name, embeddings=vectors, labels=list("abab"), **columns)
        return tmp_path / name

    fit(table("train.npz", site=list("xxyy")), groups="site").save(tmp_path / "m")
    test = table("test.npz", patient_id=list("1234"), site=list("xxzz"))
    assert cli("evaluate", tmp_path / "m", test, "--json").json["same_group"] == 2
    test = table("test.npz", patient_id=list("1234"))
    assert "grouped by 'patient_id'" in cli("evaluate", tmp_path / "m", test).err


def test_a_column_of_species_is_no_group(tmp_path):
    plant(tmp_path, "a.png", "b.png")
    table = put(tmp_path / "a.csv", "path,label,plant\na.png,rust,bean\nb.png,spot,pea")
    assert groups_of(table) == [None, None]


@pytest.mark.parametrize(("patients", "expected"), [("1122", list("1122")), ("0000", [None] * 4)])
def test_dicom_files_are_grouped_by_patient_unless_all_share_one(tmp_path, patients, expected):
    for name, patient in zip(["a/1.dcm", "a/IM2", "b/3.dcm", "b/4.dcm"], patients, strict=True):
        file = pydicom.Dataset()
        file.SOPClassUID, file.PatientID = pydicom.uid.SecondaryCaptureImageStorage, patient
        file.set_pixel_data(np.zeros((4, 4), np.uint8), "MONOCHROME2", 8)
        file.save_as(put(tmp_path / name), enforce_file_format=True)
    assert groups_of(tmp_path) == expected


def test_groups_in_an_embedding_file(tmp_path):
    np.savez(tmp_path / "a.npz", embeddings=np.eye(2), plant=[4, 5], groups=["x", "y"])
    np.savez(tmp_path / "b.npz", embeddings=np.eye(2), patient_id=[4, 5])
    for groups, expected in {"plant": "45", "batch": "xy", None: "xy", "none": [None] * 2}.items():
        assert groups_of(tmp_path / "a.npz", groups=groups) == list(expected)
    assert groups_of(tmp_path / "b.npz") == ["4", "5"]
    with pytest.raises(WhytreeError, match="b.npz: there is no column 'plant'"):
        fit(tmp_path / "b.npz", groups="plant")


@pytest.mark.parametrize("inputs", [["."], ["train", "holdout"]])
def test_an_embedding_file_keeps_its_splits_and_groups(cli, tmp_path, inputs):
    for split, seeds in {"train": range(3), "holdout": [3]}.items():
        rows = ["file_name,label,patient_id"]
        for kind, seed in ((kind, seed) for kind in ("disc", "square") for seed in seeds):
            put(tmp_path / split / f"{kind}{seed}.png", encoded(shape(kind, seed)))
            rows.append(f"{kind}{seed}.png,{kind},{seed}")
        put(tmp_path / split / "metadata.csv", "\n".join(rows))
    cli(
        "embed",
        *(tmp_path / name for name in inputs),
        "-o",
        tmp_path / "all.npz",
        "--backbone",
        encoder(),
    )
    said = cli("fit", tmp_path / "all.npz", "--method", "probe", "-o", tmp_path / "m").err
    assert "train (6 images) and test (2 images)" in said
    assert "grouped by 'patient_id'" in said
    assert cli("evaluate", tmp_path / "m", tmp_path / "all.npz", "--json").json["images"] == 2
