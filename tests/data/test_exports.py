"""Data as tools export it: archives, workbooks, Parquet, and labelling tools' files."""

import io
import json
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import encoded, plant, put, scene
from readers import by_split, encoder, fit, inputs_of, learned, refusal_or_name, rows_of

import whytree
from whytree import WhytreeError, WhytreeWarning, limits

PICTURE = encoded(scene(size=(4, 4)))
EXPECTED = {"train": [("a.png", "cat"), ("b b.png", "dog")]}


@pytest.fixture(autouse=True, scope="module")
def cache(tmp_path_factory):
    """Archives are unpacked there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WHYTREE_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def workbook(rows, merged=(), **other_sheets):
    book = openpyxl.Workbook()
    for name, lines in [*other_sheets.items(), ("Data", rows)]:
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def parquet(columns, metadata=None):
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), stream := io.BytesIO())
    return stream.getvalue()


def images(folder):
    return {f"{folder}{name}": PICTURE for name in ("a.png", "b b.png", "c.png")}


def task(image, *choices, cancelled=False):
    results = [{"from_name": "kind", "type": "choices", "value": {"choices": list(choices)}}]
    annotations = [{"result": results, "was_cancelled": cancelled}]
    return {"id": 1, "data": {"image": image}, "annotations": annotations, "predictions": []}


def sample(name, label):
    truth = label and {"_cls": "Classification", "label": label}
    return {"filepath": f"data/{name}", "tags": [], "_media_type": "image", "ground_truth": truth}


def datumaro_item(name, *labels):
    annotations = [{"type": "label", "label_id": label} for label in labels]
    return {"id": name[:-4], "annotations": annotations, "image": {"path": name}}


UPLOADS = [
    "/data/upload/1/0a1b2c3d-a.png",
    "/data/upload/1/4e5f6a7b-b_b.png",
    "/data/upload/1/c.png",
]
TASKS = [
    task(UPLOADS[0], "cat"),
    task("/data/local-files/?d=pics/b%20b.png", "dog"),
    task(UPLOADS[2], "dog", cancelled=True),
]
COLUMNS = {"file_name": ["a.png", "b b.png"], "label": ["cat", "dog"], "vector": [[0.5], [1.5]]}
# In each, c.png has no label.
EXPORTS = {
    "Label Studio JSON": images("pics/") | {"project-1-at-2026.json": json.dumps(TASKS)},
    "Label Studio JSON-MIN": images("")
    | {
        "min.json": json.dumps(
            [
                {"image": p, "id": 1, "label": c}
                for p, c in zip(UPLOADS, ["cat", "dog"], strict=False)
            ]
        )
    },
    "Label Studio CSV": images("pics/")
    | {
        "labels.csv": "annotation_id,annotator,created_at,id,image,kind,lead_time\n"
        f"1,1,2026,1,{UPLOADS[0]},cat,2.5\n2,1,2026,2,{UPLOADS[1]},dog,1.5\n3,1,2026,3,{UPLOADS[2]},,1"
    },
    "Label Studio CSV, with a label in the task": images("")
    | {
        "labels.csv": "Annotation ID,annotator,choice,id,image,label\n"
        "1,1,cat,1,a.png,dog\n2,1,dog,2,b b.png,dog\n,,,3,c.png,cat"
    },
    "CVAT for images": images("images/")
    | {
        "annotations.xml": '<?xml version="1.0" encoding="utf-8"?>\n<annotations><meta/>'
        '<image id="0" name="a.png" subset="default"><tag label="cat"/></image>'
        '<image id="1" name="b b.png"><tag label="dog"/><box label="ear"/></image>'
        '<image id="2" name="c.png"/></annotations>'
    },
    "CVAT ImageNet lists": images("images/")
    | {"synsets.txt": "dog\ncat\n", "default.txt": 'a.png 1\n"b b".png 0\nc.png\n'},
    "CVAT ImageNet folders": dict.fromkeys(["cat/a.png", "dog/b b.png", "no_label/c.png"], PICTURE),
    "Datumaro": images("images/default/")
    | {
        "annotations/default.json": json.dumps(
            {
                "categories": {"label": {"labels": [{"name": "dog"}, {"name": "cat"}]}},
                "items": [
                    datumaro_item("a.png", 1),
                    datumaro_item("b b.png", 0),
                    datumaro_item("c.png"),
                ],
            }
        )
    },
    "Roboflow": images("train/")
    | {
        "train/_classes.csv": "filename, Unlabeled, cat, dog\n"
        "a.png, 0, 1, 0\nb b.png, 0, 0, 1\nc.png, 1, 0, 0"
    },
    "FiftyOne": images("data/")
    | {
        "labels.json": '{"classes": ["dog", "cat"], '
        '"labels": {"a": 1, "b b": {"label": 0}, "c": null}}'
    },
    "FiftyOne data set": images("data/")
    | {
        "samples.json": json.dumps(
            {"samples": [sample("a.png", "cat"), sample("b b.png", "dog"), sample("c.png", None)]}
        )
    },
    "SageMaker": images("")
    | {
        "output.manifest": '{"source-ref": "s3://b/a.png", "j": 0, '
        '"j-metadata": {"class-name": "cat"}}\n'
        '{"source-ref": "s3://b/b b.png", "j-metadata": {"class-map": {"1": "dog"}}}'
    },
    "Vertex AI": images("")
    | {
        "data.jsonl": "\n".join(
            json.dumps(
                {"imageGcsUri": f"gs://b/{p}", "classificationAnnotation": {"displayName": c}}
            )
            for p, c in EXPECTED["train"]
        )
    },
    "metadata.parquet": images("train/") | {"train/metadata.parquet": parquet(COLUMNS)},
    "a workbook": images("all/x/")
    | {"all/my.xlsx": workbook([["Mine"], ["Image", "Class"], ["a", "cat"], ["b b", "dog"]])},
}


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_gives_its_labels_and_hides_no_image(tmp_path, tool, packed):
    path = put(tmp_path / "export.zip", zipped(EXPORTS[tool])) if packed else tmp_path
    for name, content in {} if packed else EXPORTS[tool].items():
        put(tmp_path / name, content)
    rows = rows_of(path)
    assert {row.name: row.label for row in rows} == dict(EXPECTED["train"]) | {"c.png": None}
    assert sorted(inputs_of(path)) == sorted(row.id for row in rows)
    assert all(row.id.startswith(f"{path}/") for row in rows)


def test_a_fit_names_what_an_export_leaves_without_a_label(tmp_path):
    path = put(tmp_path / "export.zip", zipped(EXPORTS["CVAT for images"]))
    with pytest.warns(WhytreeWarning, match="left out .*export.zip/images/c.png"):
        assert learned(path) == {"cat": 1, "dog": 1}


def test_a_table_for_each_split_and_a_choice_between_tables(tmp_path):
    plant(tmp_path, "a.png", "b b.png", "c.png", "d.png")
    put(tmp_path / "train.csv", "path,label\na.png,cat\nb b.png,dog")
    put(tmp_path / "test_labels.csv", "path,label\nc.png,cat\nd.png,dog")
    assert by_split(tmp_path) == EXPECTED | {"test": [("c.png", "cat"), ("d.png", "dog")]}
    put(tmp_path / "train (1).csv", (tmp_path / "train.csv").read_text())
    with pytest.raises(WhytreeError, match="each hold labels"):
        fit(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", json.dumps([task("a.png", "cat", "dog")]), "one label an image"),
        ("a.json", '{"labels": {"a": ["cat", "dog"]}}', "one label an image"),
        ("a.json", '{"classes": ["a"], "labels": {"a": 0.0}}', "not as FiftyOne has it"),
        ("a.json", '[{"data": {}, "annotations": [1]}]', "not as Label Studio has it"),
        ("a.json", '{"images": [], "annotations": [], "categories": []}', "lists no images"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><annotations/>', "DOCTYPE"),
        ("a.xml", "<annotations>", "not as CVAT has it"),
        ("a.zip", zipped({"../a/1.png": PICTURE}), "points outside it"),
        ("a.zip", zipped({"/a/1.png": PICTURE}), "points outside it"),
        ("a.zip", zipped({"a/1.png": PICTURE})[:-30], "damaged"),
        ("a.zip", zipped({"a/1.png": PICTURE}, zipfile.ZIP_BZIP2), "kind of compression"),
        ("a.zip", zipped({"1.png": PICTURE}), "in no class folder"),
        ("a.zip", zipped({"cat.zip": zipped(images(""))}), "no images. Unpack .*cat.zip first"),
        (
            "a.xlsx",
            workbook([{"A": "path"}, *[[]] * 999, {"XFD": "x"}]),
            "limit of 10,000,000 cells",
        ),
        ("a.xlsx", workbook([["path"]])[:-30], "damaged or not a workbook"),
        ("a.ods", zipped({"content.xml": ""}), "Save it as .xlsx or CSV"),
        ("a.parquet", parquet(COLUMNS)[:-9], "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    path = put(plant(tmp_path, "a.png") / name, content)
    with pytest.raises(WhytreeError, match=f"^{path}.*{cause}"):
        fit(path)
    assert sorted(tmp_path.iterdir()) == sorted([path, tmp_path / "a.png"])


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_BYTES", "MAX_ARCHIVE_FILES"])
def test_a_large_archive_is_refused_before_it_is_unpacked(tmp_path, monkeypatch, limit):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(WhytreeError, match="a.zip .*past the limit"):
        fit(put(tmp_path / "a.zip", zipped(images("cat/"))))
    assert not list(tmp_path.glob("cache/archives/*"))


def test_an_archive_is_unpacked_once_and_again_if_need_be(tmp_path, cache):
    files = {"cat/a.png": PICTURE, "dog\\b b.png": PICTURE, "__MACOSX/cat/._a.png": "litter"}
    path = put(tmp_path / "photos.zip", zipped(files))
    assert inputs_of(path) == [f"{path}/cat/a.png", f"{path}/dog/b b.png"]
    first, second = sorted(cache.glob("archives/*/photos.zip/*/*"))
    written = first.stat().st_ino
    assert by_split(path) == EXPECTED
    assert first.stat().st_ino == written
    second.unlink()
    assert by_split(path) == EXPECTED
    assert inputs_of(path / "cat" / "a.png") == [f"{path}/cat/a.png"]
    put(path, zipped({"bird/a.png": PICTURE}))
    assert by_split(path) == {"train": [("a.png", "bird")]}


def test_a_class_that_is_still_packed_is_named(tmp_path):
    plant(tmp_path, "cat/a.png", "dog/b.png")
    for name in ("cat.zip", "bird.zip"):
        put(tmp_path / name, zipped(images("")))
    with pytest.warns(WhytreeWarning, match="1 file is left out.*bird.zip"):
        rows_of(tmp_path)


def test_parquet_files_that_hold_the_images(tmp_path):
    names = {
        "huggingface": json.dumps({"info": {"features": {"label": {"names": ["cat", "dog"]}}}})
    }
    for split, labels in {"train": [0, 1], "test": [1]}.items():
        pictures = [{"bytes": PICTURE, "path": "x.png"} for _ in labels]
        content = parquet({"image": pictures, "label": labels}, names)
        shard = put(tmp_path / "data" / f"{split}-00000-of-00001.parquet", content)
    assert by_split(tmp_path) == {
        "train": [("000000.png", "cat"), ("000001.png", "dog")],
        "test": [("000000.png", "dog")],
    }
    assert by_split(shard) == {"train": [("000000.png", "dog")]}


def shard_of(classes, **columns):
    """Hugging Face keeps the names of numbered classes in the file's metadata."""
    features = {column: {"names": names} for column, names in classes.items()}
    pictures = [{"bytes": PICTURE, "path": "x.png"} for _ in next(iter(columns.values()))]
    names = {"huggingface": json.dumps({"info": {"features": features}})}
    return parquet({"img": pictures, **columns}, names)


def labels_by_split(path):
    return {name: [label for _, label in split] for name, split in by_split(path).items()}


@pytest.mark.parametrize("name", ["full/{}-00000-of-00001", "full/{}/0000", "{}"])
@pytest.mark.parametrize(
    "classes",
    [{"coarse_label": ["pet", "wild"], "fine_label": ["cat", "dog"]}, {"breed": ["cat", "dog"]}],
)
def test_shards_give_their_classes_and_never_their_names(tmp_path, name, classes):
    for split, labels in {"train": [0, 1], "holdout": [1]}.items():
        columns = dict.fromkeys([*classes, "filename"], labels)
        put(tmp_path / f"{name.format(split)}.parquet", shard_of(classes, **columns))
    assert labels_by_split(tmp_path) == {"train": ["cat", "dog"], "test": ["dog"]}


def test_shards_that_leave_a_choice_ask_for_it(tmp_path):
    classes = {"artist": ["a", "b"], "style": ["c", "d"]}
    for split in ("train", "test"):
        put(tmp_path / f"small/{split}.parquet", shard_of(classes, artist=[0, 0], style=[0, 1]))
    with pytest.raises(WhytreeError, match="'artist' and 'style'"):
        fit(tmp_path)
    put(tmp_path / "large/train.parquet", shard_of({}, label=["a", "b"]))
    with pytest.raises(WhytreeError, match="configurations large and small"):
        fit(tmp_path)


def test_a_split_column_inside_shards(tmp_path):
    content = shard_of({}, label=list("abab"), split=["train", "train", "test", "site 2"])
    put(tmp_path / "data/train-00000-of-00001.parquet", content)
    assert labels_by_split(tmp_path) == {"train": ["a", "b"], "test": ["a"], "site 2": ["b"]}


BOXES = {"box": {}, "box-metadata": {"class-map": {"0": "ear"}, "type": "object-detection"}}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"class": "0"}, {"class": "1"}, ["0", "1"]),
        ({"class": 0}, {"class": 0, "class-metadata": {"class-name": "cat"}}, ["cat", "cat"]),
        ({"kind": [1, 0, 0]}, {"kind": "[0, 0, 1]"}, ["0", "2"]),
        ({"class": [0]}, {"class": [2]}, ["0", "2"]),
        ({"j": 1, "j-metadata": {"class-name": "cat"}} | BOXES, {"j": 1} | BOXES, ["cat", "cat"]),
    ],
)
def test_sagemakers_manifests(tmp_path, first, second, expected):
    lines = [{"source-ref": "s3://b/a.png"} | first, {"source-ref": "s3://b/b.png"} | second]
    path = put(plant(tmp_path, "a.png", "b.png") / "a.manifest", "\n".join(map(json.dumps, lines)))
    assert labels_by_split(path) == {"train": expected}


def test_a_vertex_list_in_which_some_rows_have_no_split(tmp_path):
    plant(tmp_path, *(f"{number}.png" for number in range(6)))
    rows = "gs://b/0.png,a\ntest,gs://b/1.png,b\n,gs://b/2.png,c\nUNASSIGNED,gs://b/3.png,d\n"
    path = put(tmp_path / "a.csv", rows + "gs://b/4.png\nTRAINING,gs://b/5.png,e")
    assert labels_by_split(path) == {"train": list("acde"), "test": ["b"]}


def test_the_missing_parquet_extra_is_named(tmp_path, monkeypatch):
    put(plant(tmp_path, "train/a.png") / "train" / "metadata.parquet", parquet(COLUMNS))
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(WhytreeError, match=r"metadata.parquet.*pip install '.\[parquet\]'"):
        fit(tmp_path)


def test_a_workbook_with_merged_cells_and_another_sheet(tmp_path):
    rows = [["class", "concept"], [7, "hem\nstraps"], [None, "belt"], [7, "zip"], [None, "red"]]
    path = put(tmp_path / "a.xlsx", workbook(rows, merged=["A2:A3"], Notes=[["Made in May"]]))
    with pytest.warns(WhytreeWarning, match="read the sheet 'Data', and not 'Notes'"):
        whytree.embed(texts=path, output=tmp_path / "a.npz", backbone=encoder())
    with np.load(tmp_path / "a.npz") as found:
        assert found["texts"].tolist() == ["hem", "straps", "belt", "zip", "red"]
        assert (found["classes"].tolist(), found["labels"].tolist()) == (["7"], [0, 0, 0, 0, -1])


WHOLE = {
    "a.zip": zipped(EXPORTS["Roboflow"]),
    "a.parquet": parquet(COLUMNS),
    **{
        name: content
        for files in EXPORTS.values()
        for name, content in files.items()
        if not name.endswith(".png")
    },
}


@settings(max_examples=80)
@given(
    st.sampled_from(sorted(WHOLE)), st.integers(0, 9999), st.integers(0, 9), st.binary(max_size=3)
)
def test_a_damaged_export_is_read_or_refused_in_one_line(tmp_path, name, position, cut, junk):
    whole = WHOLE[name].encode() if isinstance(WHOLE[name], str) else WHOLE[name]
    start = position % len(whole)
    path = put(plant(tmp_path, "a.png") / name, whole[:start] + junk + whole[start + cut :])
    message = refusal_or_name(rows_of, path)
    assert path.name in message
    assert "\n" not in message
