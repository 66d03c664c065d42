"""Each reader against a small replica of its data set's layout."""

import json
import os
import pickle
import struct

import numpy as np
import pytest
from pictures import plant, put
from readers import by_split, embedded, fit, learned, marks_of, model, rows_of, taxonomy_of
from scipy.io import savemat

from whytree import WhytreeError, WhytreeWarning

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 32, 32, 3), dtype=np.uint8)
PLANES = IMAGES.transpose(0, 3, 1, 2).reshape(2, -1)
TEN_BATCHES = [*(f"data_batch_{number}" for number in range(1, 6)), "test_batch"]


def write(root, files):
    for name, content in files.items():
        put(root / name, content)
    return root


def python2_batch():
    """A batch in the opcodes of Python 2, whose strings are bytes."""

    def string(content):
        return b"T" + struct.pack("<I", len(content)) + content

    array = (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R"
        b"(K\1K\2M\0\x0c\x86cnumpy\ndtype\nU\2u1K\0K\1\x87R(K\3U\1|NNNJ\xff\xff\xff\xff"
        b"J\xff\xff\xff\xffK\0tb\x89" + string(PLANES.tobytes()) + b"tb"
    )
    return b"\x80\2}(" + string(b"data") + array + string(b"labels") + b"](K\1K\0eu."


def cifar10(root, batch):
    meta = pickle.dumps({"label_names": ["cat", "ship"]}, 0)
    return write(root, {"batches.meta": meta, **dict.fromkeys(TEN_BATCHES, batch)})


def cifar10_binary(root):
    batch = np.column_stack([np.uint8([1, 0]), PLANES]).tobytes()
    batches = {f"{name}.bin": batch for name in TEN_BATCHES}
    return write(root, {"batches.meta.txt": "cat\nship\n\n", **batches})


def check_cifar(root, train_size):
    rows = rows_of(root)
    assert [row.label for row in rows] == ["ship", "cat"] * (1 + train_size // 2)
    assert [row.split for row in rows] == ["train"] * train_size + ["test"] * 2
    assert len({row.id for row in rows}) == train_size + 2
    # The hash of a picture that is no file is that of its pixels.
    expected = [answer["sha256"] for answer in model().answer(list(IMAGES))]
    assert embedded(root)["sha256"][-2:].astype(str).tolist() == expected


def test_cifar10_from_python_2(tmp_path):
    assert (pickle.loads(python2_batch(), encoding="latin1")["data"] == PLANES).all()
    cifar10(tmp_path / "cifar-10-batches-py", python2_batch())
    check_cifar(tmp_path, 10)


def test_cifar10_binary(tmp_path):
    check_cifar(cifar10_binary(tmp_path), 10)


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_cifar100_python(tmp_path, protocol):
    batch = {b"data": PLANES, b"fine_labels": [1, 0], b"coarse_labels": np.array([0, 1])}
    meta = {"fine_label_names": [b"cat", b"ship"], "coarse_label_names": ["vehicles", "pets"]}
    files = {"train": batch, "test": batch, "meta": meta}
    write(tmp_path, {name: pickle.dumps(content, protocol) for name, content in files.items()})
    check_cifar(tmp_path, 2)


def test_cifar100_binary(tmp_path):
    batch = np.column_stack([np.uint8([[0, 1], [1, 0]]), PLANES]).tobytes()
    names = {"fine_label_names.txt": "cat\nship\n", "coarse_label_names.txt": "vehicles\npets\n"}
    write(tmp_path, {"train.bin": batch, "test.bin": batch, **names})
    check_cifar(tmp_path, 2)


@pytest.mark.parametrize("binary", [False, True])
def test_cifar100s_coarse_labels_are_a_taxonomy(tmp_path, binary):
    pixels = np.random.default_rng(1).integers(0, 256, (4, 3072), dtype=np.uint8)
    coarse, fine = ["vehicles", "pets"], ["bus", "cat", "dog", "ship"]
    if binary:
        batch = np.column_stack([np.uint8([[0, 0], [1, 1], [1, 2], [0, 3]]), pixels]).tobytes()
        write(tmp_path, {"train.bin": batch, "test.bin": batch})
        put(tmp_path / "coarse_label_names.txt", "\n".join(coarse))
        put(tmp_path / "fine_label_names.txt", "\n".join(fine))
    else:
        batch = {"data": pixels, "coarse_labels": [0, 1, 1, 0], "fine_labels": [0, 1, 2, 3]}
        write(tmp_path, dict.fromkeys(["train", "test"], pickle.dumps(batch)))
        put(
            tmp_path / "meta",
            pickle.dumps({"coarse_label_names": coarse, "fine_label_names": fine}),
        )
    nodes = sorted(map(sorted, taxonomy_of(tmp_path)))
    assert nodes == [["bus", "ship"], ["cat", "dog"], ["pets", "vehicles"]]


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(WhytreeError, match="data_batch_1.*mkdir, which is not allowed"):
        fit(cifar10(tmp_path, pickle.dumps({"data": MakesAFolder()})))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "batch",
    [
        python2_batch()[:3000],
        pickle.dumps({"data": PLANES, "labels": [0, 2]}),
        pickle.dumps({"data": PLANES, "labels": [0, -1]}),
        pickle.dumps({"data": PLANES, "labels": [0]}),
        pickle.dumps({"data": PLANES.astype(object), "labels": [0, 1]}),
        pickle.dumps([]),
        b"\x80\2}r\xff\xff\xff\x7f.",
    ],
    ids=[
        "cut",
        "label too high",
        "negative label",
        "too few labels",
        "objects",
        "a list",
        "memo bomb",
    ],
)
def test_damaged_cifar_batches_are_named(tmp_path, batch):
    with pytest.raises(WhytreeError, match="data_batch_1 .*Download"):
        fit(cifar10(tmp_path, batch))


def test_cut_binary_batch_is_named(tmp_path):
    put(cifar10_binary(tmp_path) / "data_batch_3.bin", bytes(4000))
    with pytest.raises(WhytreeError, match="data_batch_3.bin .*cut short"):
        fit(tmp_path)


CUB_ATTRIBUTES = {
    "has_bill_shape::curved_(up_or_down)": "curved bill",
    "has_wing_color::blue": "blue wing",
    "has_under_tail_color::yellow": "yellow under tail",
    "has_primary_color::buff": "buff body",
    "has_tail_shape::forked_tail": "forked tail",
    "has_bill_length::longer_than_head": "bill longer than head",
    "has_size::very_small_(3_-_5_in)": "very small size",
    "has_shape::owl-like": "owl-like shape",
}


def test_cub_with_attributes_from_training_photos_only(tmp_path):
    paths = ["001.Gull/a.jpg", "001.Gull/b.jpg", "001.Gull/c.jpg", "002.Blue_Jay/d.jpg"]
    root = tmp_path / "CUB_200_2011"
    plant(root / "images", *paths)
    marks = "1 1 1 3 27.7\n1 2 0 3 1\n2 1 0 4 0  1.5\n3 1 1 4 2\n3 2 1 4 2\n4 2 1 2 9\n"
    files = {
        "images.txt": "".join(f"{n} {path}\n" for n, path in enumerate(paths, 1)),
        "classes.txt": "1 001.Gull\n2 002.Blue_Jay\n",
        "image_class_labels.txt": "1 1\n2 1\n3 1\n4 2\n",
        "train_test_split.txt": "1 1\n2 1\n3 0\n4 1\n",
        "attributes/image_attribute_labels.txt": marks,
        "../attributes.txt": "".join(f"{n} {name}\n" for n, name in enumerate(CUB_ATTRIBUTES, 1)),
    }
    write(root, files)
    assert by_split(root) == by_split(tmp_path)
    assert by_split(root) == {
        "train": [("a.jpg", "001.Gull"), ("b.jpg", "001.Gull"), ("d.jpg", "002.Blue_Jay")],
        "test": [("c.jpg", "001.Gull")],
    }
    nowhere = dict.fromkeys(CUB_ATTRIBUTES.values(), "no")
    assert marks_of(root, tmp_path) == {
        "001.Gull": nowhere | {"curved bill": "0.5"},
        "002.Blue_Jay": nowhere | {"blue wing": "yes"},
    }
    put(root / "classes.txt", "1 001.Gull\n")
    with pytest.raises(WhytreeError, match="CUB_200_2011 .*no entry '2'"):
        fit(root)


@pytest.mark.parametrize("val_folder", ["val/images", "val/n02", "val/n02/images"])
def test_tiny_imagenet(tmp_path, val_folder):
    plant(tmp_path, "train/n01/images/a.JPEG", "train/n02/images/b.JPEG", "test/images/t.JPEG")
    plant(tmp_path, f"{val_folder}/val_0.JPEG")
    files = {
        "wnids.txt": "n02\nn01\n",
        "words.txt": "n00\tentity\nn01\tgoldfish, Carassius auratus\nn02\tbell pepper\n",
        "val/val_annotations.txt": "val_0.JPEG\tn02\t0\t32\t44\t62\n",
    }
    assert by_split(write(tmp_path, files)) == {
        "train": [("a.JPEG", "goldfish"), ("b.JPEG", "bell pepper")],
        "test": [("val_0.JPEG", "bell pepper")],
    }


def test_ucf101(tmp_path):
    frames = plant(tmp_path / "UCF-101-midframes", "Yo_Yo/1.jpg", "Yo_Yo/2.jpg", "Rowing/3.jpg")
    split = {
        "train": [["Yo_Yo/1.jpg", 1, "Yo_Yo"]],
        "val": [["Yo_Yo/2.jpg", 1, "Yo_Yo"]],
        "test": [["Rowing/3.jpg", 0, "Rowing"]],
    }
    put(tmp_path / "split_zhou_UCF101.json", json.dumps(split))
    assert by_split(frames) == by_split(tmp_path)
    assert by_split(frames) == {
        "train": [("1.jpg", "Yo_Yo")],
        "val": [("2.jpg", "Yo_Yo")],
        "test": [("3.jpg", "Rowing")],
    }


def test_flowers(tmp_path):
    plant(tmp_path, *(f"jpg/image_0000{number}.jpg" for number in (1, 2, 3)))
    savemat(tmp_path / "imagelabels.mat", {"labels": np.uint8([[2, 1, 2]])})
    savemat(tmp_path / "setid.mat", {"trnid": [[3]], "valid": [[2]], "tstid": [[1]]})
    with pytest.warns(WhytreeWarning, match="cat_to_name.json"):
        assert by_split(tmp_path)["val"] == [("image_00002.jpg", "1")]
    put(tmp_path / "cat_to_name.json", '{"2": "rose", "1": "pink primrose"}')
    assert by_split(tmp_path) == {
        "train": [("image_00003.jpg", "rose")],
        "val": [("image_00002.jpg", "pink primrose")],
        "test": [("image_00001.jpg", "rose")],
    }


def test_flowers_as_coop_has_it(tmp_path):
    plant(tmp_path, "jpg/image_00001.jpg", "jpg/image_00002.jpg", "jpg/image_00003.jpg")
    savemat(tmp_path / "imagelabels.mat", {"labels": np.uint8([[2, 1, 1]])})
    split = {
        "train": [["image_00002.jpg", 0, "pink"], ["image_00001.jpg", 1, "rose"]],
        "val": [],
        "test": [],
    }
    put(tmp_path / "split_zhou_OxfordFlowers.json", json.dumps(split))
    with pytest.warns(WhytreeWarning, match="left out .*1 image .*image_00003.jpg"):
        assert learned(tmp_path) == {"pink": 1, "rose": 1}
    assert by_split(tmp_path) == {
        "train": [("image_00002.jpg", "pink"), ("image_00001.jpg", "rose")]
    }


def test_food101(tmp_path):
    plant(tmp_path, "images/apple_pie/1.jpg", "images/apple_pie/2.jpg", "images/pho/3.jpg")
    put(tmp_path / "meta/train.json", '{"pho": ["pho/3"], "apple_pie": ["apple_pie/1"]}')
    put(tmp_path / "meta/test.json", '{"apple_pie": ["apple_pie/2"]}')
    assert by_split(tmp_path) == {
        "train": [("1.jpg", "apple_pie"), ("3.jpg", "pho")],
        "test": [("2.jpg", "apple_pie")],
    }


def test_lad(tmp_path):
    plant(tmp_path / "LAD_images", "A_ant/1.jpg", "F_fig/2.jpg", "F_kiwi/3.jpg")
    files = {
        "label_list.txt": "Label_A_01, ant, 蚂蚁\nLabel_F_01, fig, 无花果\nLabel_F_02, kiwi, 桃\n",
        "attribute_list.txt": "Attr_A_001, is black, 黑\nAttr_F_001, is black, 黑\n"
        "Attr_F_002, sweet, 甜\n",
        "images.txt": "0, Label_A_01, [1, 2, 3, 4], A_ant/1.jpg\n"
        "1, Label_F_01, [1, 2, 3, 4], F_fig/2.jpg\n"
        "2, Label_F_02, [1, 2, 3, 4], F_kiwi/3.jpg\n",
        "attributes.txt": "Label_A_01, A_ant/1.jpg, [ 1 0 0 ]\n"
        "Label_A_01, A_ant/3.jpg, [ 0 0 0 ]\n",
    }
    write(tmp_path / "LAD_annotations", files)
    assert by_split(tmp_path) == {"train": [("1.jpg", "ant"), ("2.jpg", "fig"), ("3.jpg", "kiwi")]}
    assert taxonomy_of(tmp_path) == [["ant", "fruits"], ["fig", "kiwi"]]
    with pytest.warns(WhytreeWarning, match="no row for fig and kiwi"):
        assert marks_of(tmp_path, tmp_path) == {
            "ant": {"is black (Attr_A_001)": "0.5", "is black (Attr_F_001)": "no", "sweet": "no"}
        }


@pytest.mark.parametrize(
    "tables",
    [
        {"metadata.csv": "file_name,label\ntrain/1.png,cat\ntest/2.png,0"},
        {"metadata.csv": "filename,file_name,label\nx,train/1.png,cat\ny,test/2.png,0"},
        {
            "train/metadata.csv": "file_name,label\n1.png,cat",
            "test/metadata.jsonl": '{"file_name": "2.png", "label": 0}',
        },
    ],
)
def test_hugging_face_metadata(tmp_path, tables):
    write(plant(tmp_path, "train/1.png", "test/2.png"), tables)
    assert by_split(tmp_path) == {"train": [("1.png", "cat")], "test": [("2.png", "0")]}


@pytest.mark.parametrize("metadata", ["file_name,text\ncat/1.png,A cat.", "photo,class\n1.png,x"])
def test_other_metadata_leaves_the_folders_in_charge(tmp_path, metadata):
    put(plant(tmp_path, "cat/1.png") / "metadata.csv", metadata)
    assert by_split(tmp_path) == {"train": [("1.png", "cat")]}
