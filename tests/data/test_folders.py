import logging
import os
import unicodedata

import pytest
from pictures import encoded, plant, put, scene
from readers import by_split, fit, learned, model, rows_of, taxonomy_of

from whytree import WhytreeError, WhytreeWarning, limits

pytestmark = pytest.mark.filterwarnings(
    "error::whytree.WhytreeWarning", "ignore:.*in more than one class"
)


def labels(root):
    return {name: [label for _, label in split] for name, split in by_split(root).items()}


def test_ids_are_paths_and_labels_are_as_spelled(tmp_path):
    paths = ["001.Black_footed_Albatross/a.JPG", "ok/no extension", "type_7b/a.webp", "猫/a.png"]
    assert [(row.id, row.label) for row in rows_of(plant(tmp_path, *paths))] == [
        (str(tmp_path / path), path.split("/")[0]) for path in paths
    ]


def test_litter_is_ignored_without_a_word(tmp_path):
    plant(tmp_path, "a/1.jpg", "b/1.jpg", ".ipynb_checkpoints/1.jpg", "a/.ipynb_checkpoints/1.jpg")
    plant(tmp_path, "__MACOSX/a/1.jpg", "a/._1.jpg", "a/@eaDir/1.jpg/thumb.jpg", "a/1.jpg~")
    for name in (".DS_Store", "a/Thumbs.db", "b/desktop.ini", "README.md", "a/1.xml", "a/x/1.txt"):
        put(tmp_path / name, "BMW notes")
    os.mkfifo(tmp_path / "a" / "pipe")
    assert learned(tmp_path) == {"a": 1, "b": 1}


def test_unreadable_images_and_other_media_are_named(tmp_path):
    plant(tmp_path, "a/1.png", "b/1.png", "no_label/1.png")
    put(tmp_path / "a" / "layers.psd", b"8BPS\0\1")
    put(tmp_path / "a" / "clip.mp4", b"\0\0\0\x18ftypmp42")
    with pytest.warns(WhytreeWarning) as caught:
        assert learned(tmp_path) == {"a": 1, "b": 1}
    for warning, name in zip(caught, ["clip.mp4", "no_label", "layers.psd"], strict=False):
        assert name in str(warning.message)


def test_order_ignores_unicode_form_and_listing_order(tmp_path, monkeypatch):
    paths = ["f/f.png", "f/é.png", "é/f.png", "é/é.png"]
    plant(tmp_path, *(unicodedata.normalize("NFD", path) for path in paths))
    walk = os.walk
    for step in (1, -1):

        def listing(*arguments, step=step, **options):
            return ((at, a[::step], b[::step]) for at, a, b in walk(*arguments, **options))

        monkeypatch.setattr(os, "walk", listing)
        examples = rows_of(tmp_path)
        assert [unicodedata.normalize("NFC", e.id) for e in examples] == [
            str(tmp_path / path) for path in paths
        ]
        assert [e.label for e in examples] == list("fféé")


def test_a_name_that_is_not_utf8_can_be_printed(tmp_path):
    plant(tmp_path, os.fsdecode(b"caf\xe9/1.png"))
    assert [row.label for row in rows_of(tmp_path)] == ["caf\\xe9"]


@pytest.mark.parametrize("names", [["Cat", "cat"], ["001.a", "002.a"], ["a b", "a_b"], ["a", "a "]])
def test_look_alike_classes_stay_apart_with_a_warning(tmp_path, names):
    plant(tmp_path, *(f"{name}/1.png" for name in names))
    with pytest.warns(WhytreeWarning, match="separate classes"):
        assert list(learned(tmp_path)) == names


def test_numbers_are_text(tmp_path):
    assert labels(plant(tmp_path, "007/1.png", "7/1.png")) == {"train": ["007", "7"]}


def test_one_name_in_two_unicode_forms_is_one_class(tmp_path):
    assert labels(plant(tmp_path, "é/1.png", "e\u0301/2.png")) == {"train": ["é", "é"]}


def test_whatever_is_left_out_is_named(tmp_path):
    plant(tmp_path, "a/1.png", "b/1.png", "cover.png")
    put(tmp_path / "only text" / "notes.txt", "text")
    (tmp_path / "empty" / "inner").mkdir(parents=True)
    with pytest.warns(WhytreeWarning) as caught:
        assert learned(tmp_path) == {"a": 1, "b": 1}
    for warning, part in zip(caught, ["empty: ", "only text: ", "cover.png"], strict=False):
        assert part in str(warning.message)


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}/{label}",
        "download/data/{split}/{label}",
        "{split}/{split}/{label}",
        "{split}/images/{label}",
        "{split}/{label}/images",
        "{label}/{split}",
    ],
)
@pytest.mark.parametrize("names", [("train", "val", "test"), ("Training_set", "valid", "seg_test")])
def test_splits_are_recognised(tmp_path, caplog, pattern, names):
    for split, classes in zip(names, ["ab", "a", "b"], strict=True):
        plant(tmp_path, *(pattern.format(split=split, label=c) + "/1.png" for c in classes))
    with caplog.at_level(logging.INFO, "whytree"):
        assert labels(tmp_path) == {"train": ["a", "b"], "val": ["a"], "test": ["b"]}
    assert "innermost folders" not in caplog.text


def test_splits_are_announced(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "whytree"):
        fit(plant(tmp_path, "train/a/1.png", "train/b/1.png", "test/b/1.png"))
    assert "found the splits train (2 images) and test (1 image)" in caplog.text


def test_a_class_that_was_unpacked_into_a_folder_of_its_name(tmp_path):
    plant(tmp_path, "car/car/1.png", "train/train/1.png")
    assert labels(tmp_path) == {"train": ["car", "train"]}


@pytest.mark.parametrize("classes", [["bus", "train"], ["exam", "test", "train"]])
def test_a_train_may_be_a_class(tmp_path, classes):
    assert labels(plant(tmp_path, *(f"{name}/1.png" for name in classes))) == {"train": classes}


def test_unlabelled_test_images_and_other_folders_beside_splits_are_named(tmp_path):
    plant(tmp_path, "train/a/1.png", "train/b/1.png", "test/1.png", "extra/a/1.png")
    with pytest.warns(WhytreeWarning, match="left out") as caught:
        assert learned(tmp_path) == {"a": 1, "b": 1}
    assert "test/1.png" in str(caught[0].message)
    assert "extra (1 image)" in str(caught[1].message)


def test_nested_folders_are_a_taxonomy(tmp_path):
    plant(tmp_path, "Fruit/Apple/Gala/1.png", "Fruit/Apple/Fuji/1.png", "Fruit/Kiwi/1.png")
    plant(tmp_path, "Milk/1.png")
    assert labels(tmp_path) == {"train": ["Fuji", "Gala", "Kiwi", "Milk"]}
    assert taxonomy_of(tmp_path) == [["Fruit", "Milk"], ["Apple", "Kiwi"], ["Fuji", "Gala"]]


def test_inner_folders_of_one_name_are_not_merged(tmp_path):
    plant(tmp_path, "Apple/Red/1.png", "Apple/Gala/1.png", "Pepper/Red/1.png")
    with pytest.warns(WhytreeWarning, match="Apple/Red and Pepper/Red"):
        assert labels(tmp_path) == {"train": ["Gala", "Apple/Red", "Pepper/Red"]}


def test_a_folder_with_images_owns_its_subfolders(tmp_path):
    plant(tmp_path, "cat/1.png", "cat/more/1.png", "dog/1.png")
    with pytest.warns(WhytreeWarning, match="cat holds both images and folders"):
        assert labels(tmp_path) == {"train": ["cat", "cat", "dog"]}


def test_links_are_followed_once_and_loops_end(tmp_path):
    root = plant(tmp_path / "root", "cat/1.png")
    plant(tmp_path, "elsewhere/1.png", "single.png")
    links = {
        "dog": "../elsewhere",
        "cat/2.png": "../../single.png",
        "cat/broken.png": "nowhere",
        "alias": "cat",
        "cat/loop": "..",
        "cat/above": "../..",
        "self": "self",
    }
    for link, target in links.items():
        (root / link).symlink_to(target)
    with pytest.warns(WhytreeWarning, match="ignored|broken.png") as caught:
        assert labels(root) == {"train": ["cat", "cat", "dog"]}
    assert len(caught) == 5
    assert "broken.png" in str(caught[4].message)


@pytest.mark.parametrize(
    ("paths", "cause"),
    [
        ([], "holds no images"),
        (["1.png", "2.png"], "in no class folder"),
        (["train/1.png", "test/2.png"], "in no class folder"),
        (["cat/1.png", "cat/2.png"], "only the class 'cat'"),
    ],
)
def test_refusals_show_the_layout(tmp_path, paths, cause):
    with pytest.raises(WhytreeError, match=f"{cause}.*photos/cat/1.jpg"):
        fit(plant(tmp_path, *paths))


def test_one_class_is_enough_to_test_on(tmp_path):
    assert model().evaluate(put(tmp_path / "a/1.png", encoded(scene(99))).parents[1])["images"] == 1


@pytest.mark.parametrize(
    ("name", "cause"), [("a.tar", "Unpack"), ("a.zip", "damaged"), ("a.png", "one image")]
)
def test_other_files_are_refused_with_a_way_out(tmp_path, name, cause):
    with pytest.raises(WhytreeError, match=f"{name}.*{cause}"):
        fit(put(tmp_path / name, "content"))


def test_too_many_classes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASSES", 2)
    with pytest.raises(WhytreeError, match="3 classes, past the limit"):
        fit(plant(tmp_path, "a/1.png", "b/1.png", "c/1.png"))


def test_inputs_come_in_order_with_the_labels_that_are_known(tmp_path):
    plant(tmp_path, "z.png", "photos/loose.png", "photos/b/1.png", "photos/a/1.png")
    found = rows_of(tmp_path / "z.png", put(tmp_path / "Thumbs.db", "x"), tmp_path / "photos")
    assert [(row.name, row.label) for row in found] == [
        ("z.png", None),
        ("loose.png", None),
        ("1.png", "a"),
        ("1.png", "b"),
    ]


def test_a_missing_input_is_refused_before_any_other_is_answered(cli, toy_files, toy_model):
    outcome = cli("predict", toy_model, toy_files / "test.npz", toy_files / "typo", status=2)
    assert "typo: there is no such file" in outcome.err
    assert not outcome.out
