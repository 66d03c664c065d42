"""An image may have several labels or none, and a slip is not taken for that."""

import io
import json

import pyarrow
import pyarrow.parquet
import pytest
from pictures import encoded, plant, put, scene
from readers import fit, labels_of, rows_of

from whytree import WhytreeError, WhytreeWarning

LABELS = {
    "a.png": ("dent", "rust spot"),
    "b.png": ("crack", "dent"),
    "c.png": ("crack", "dent", "rust spot"),
    "d.png": ("crack",),
    "e.png": (),
}
CLASSES = ["crack", "dent", "rust spot"]


def table(header, cell):
    return "\n".join([header, *(f"{name},{cell(own)}" for name, own in LABELS.items())])


def each(entry):
    return [entry(name, own) for name, own in LABELS.items()]


def flags(own):
    return ",".join(str(int(name in own)) for name in CLASSES)


def task(name, own):
    result = [{"from_name": "faults", "value": {"choices": own}}] * bool(own)
    return {"data": {"image": name}, "annotations": [{"result": result}]}


def cvat_image(name, own):
    tags = "".join(f'<tag label="{label}"/>' for label in own)
    return f'<image name="{name}">{tags}</image>'


def numbers(own):
    return [CLASSES.index(label) for label in own]


def vertex_line(name, own):
    answers = [{"displayName": label} for label in own]
    return json.dumps({"imageGcsUri": f"gs://b/{name}", "classificationAnnotations": answers})


def sagemaker_line(name, own):
    names = {number: CLASSES[number] for number in numbers(own)}
    line = {"source-ref": f"s3://b/{name}", "j": numbers(own), "j-metadata": {"class-map": names}}
    return json.dumps(line)


COCO = {
    "images": each(lambda name, _: {"id": name, "file_name": name}),
    "categories": [{"id": at, "name": name} for at, name in enumerate([*CLASSES, "unused"])],
    "annotations": [
        {"image_id": name, "category_id": number, "bbox": [0, 0, 2, 2]}
        for name, own in LABELS.items()
        for number in 2 * numbers(own)
    ],
}
ROWS = [f"{name},{label}" for name, own in LABELS.items() for label in own or [""]]
FORMS = {
    "columns": {"labels.csv": table("image," + ",".join(CLASSES), flags)},
    "bars": {"labels.csv": table("path,labels", "|".join)},
    "commas": {"labels.csv": table("path,tags", lambda own: f'"{", ".join(own)}"')},
    "lists": {"labels.csv": table("path,label", lambda own: f'"{list(own)}"')},
    "rows": {"labels.csv": "\n".join(["image,class", *ROWS])},
    "a mapping": {"labels.json": json.dumps(LABELS)},
    "Label Studio": {"project.json": json.dumps(each(task))},
    "CVAT": {"annotations.xml": f"<annotations>{''.join(each(cvat_image))}</annotations>"},
    "CVAT's lists": {
        "synsets.txt": "\n".join(CLASSES),
        "default.txt": "\n".join(each(lambda n, own: " ".join(map(str, [n, *numbers(own)])))),
    },
    "Roboflow": {
        "_classes.csv": table(
            f"filename, {', '.join(CLASSES)}, Unlabeled", lambda own: f"{flags(own)},{not own:d}"
        )
    },
    "FiftyOne": {
        "labels.json": json.dumps(
            {"classes": CLASSES, "labels": {n: numbers(own) for n, own in LABELS.items()}}
        )
    },
    "Vertex AI": {"data.jsonl": "\n".join(each(vertex_line))},
    "SageMaker": {"output.manifest": "\n".join(each(sagemaker_line))},
    "COCO": {"annotations/instances_default.json": json.dumps(COCO)},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_labels(tmp_path, form):
    plant(tmp_path / "images", *LABELS, "unlisted.png")
    *_, file = (put(tmp_path / name, content) for name, content in FORMS[form].items())
    assert labels_of(file) == LABELS
    assert labels_of(tmp_path) == LABELS | {"unlisted.png": None}


def test_hugging_faces_lists_of_numbers(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    features = {"faults": {"feature": {"names": CLASSES}}}
    columns = {"image": [encoded(scene())] * 5, "faults": each(lambda _, own: numbers(own))}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pyarrow.parquet.write_table(pyarrow.table(columns, metadata=metadata), stream := io.BytesIO())
    found = labels_of(put(tmp_path / "train.parquet", stream.getvalue()))
    assert [found[name] for name in sorted(found)] == list(LABELS.values())


def test_copies_in_class_folders_are_one_image_if_that_is_said(tmp_path):
    plant(tmp_path, "dent/a.png", "rust/a.png", "rust/b.png")
    put(tmp_path / "dent" / "b.png", encoded(scene(1)))
    assert len(rows_of(tmp_path)) == 4
    found = [row.label for row in rows_of(tmp_path, multilabel=True)]
    assert found == [("dent", "rust"), ("dent",), ("rust",)]


def test_one_wrong_cell_does_not_take_its_label_away(tmp_path):
    rows = [f"{n}.png,1,{n % 2},{'n/a' if n == 5 else 1}" for n in range(20)]
    with pytest.raises(WhytreeError, match="line 7: 'c' is 'n/a'"):
        fit(put(plant(tmp_path, "0.png") / "a.csv", "\n".join(["image,a,b,c", *rows])))


def test_coco_beside_class_folders_is_only_marks(tmp_path):
    plant(tmp_path / "images", "new/a.png", "new/b.png", "old/c.png", "old/d.png", "old/e.png")
    put(tmp_path / "annotations" / "train.json", json.dumps(COCO))
    assert set(labels_of(tmp_path).values()) == {"new", "old"}


def test_a_slip_stops_the_fit_at_its_row_unless_it_is_meant(refused, tmp_path):
    plant(tmp_path, *LABELS)
    path = put(tmp_path / "a.csv", "path,label\na.png,x\nb.png,x;y\nc.png,y\nd.png,")
    said = refused("fit", path, "-o", tmp_path / "m")
    assert "a.csv, line 3: the image has the labels 'x' and 'y'" in said
    assert "--multilabel" in said
    expected = {"a.png": ("x",), "b.png": ("x", "y"), "c.png": ("y",), "d.png": ()}
    assert labels_of(path, multilabel=True) == expected


def test_a_few_among_many_are_slips_too(tmp_path):
    rows = [f"{n}.png,{'x|y' if n < 4 else 'xy'[n % 2]}" for n in range(100)]
    with pytest.raises(WhytreeError, match="only 4 of 100"):
        fit(put(plant(tmp_path, "0.png") / "a.csv", "\n".join(rows)))


def test_words_are_labels_only_if_that_is_said(tmp_path):
    path = put(plant(tmp_path, *LABELS) / "a.csv", "a.png,haze\nb.png,road\nc.png,haze road")
    with pytest.warns(WhytreeWarning, match="one class.*--multilabel"):
        assert labels_of(path)["c.png"] == "haze road"
    assert labels_of(path, multilabel=True)["c.png"] == ("haze", "road")


def test_classes_with_commas_stay_whole(tmp_path):
    names = [
        f"{fruit}, {colour}" for fruit in ("apple", "pear", "fig") for colour in ("red", "tan")
    ]
    rows = [f'{number}.png,"{name}"' for number, name in enumerate(names)]
    plant(tmp_path, *(f"{number}.png" for number in range(len(names))))
    assert list(labels_of(put(tmp_path / "a.csv", "\n".join(rows))).values()) == names


def test_annotators_who_disagree_give_no_second_label(tmp_path):
    rows = [f"{name},{who},{label}" for name in LABELS for who, label in ("1x", "2y", "3y")]
    path = put(plant(tmp_path, *LABELS) / "a.csv", "\n".join(["image,annotator,choice", *rows]))
    assert [row.label for row in rows_of(path)] == ["x", "y"] * 5


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps([*each(task), {"data": {"image": "f.png"}, "annotations": []}])),
        ("a.json", json.dumps(LABELS | {"f.png": None})),
        (
            "a.csv",
            table("path,label,split", lambda own: "|".join(own) + ",train") + "\nf.png,,test",
        ),
    ],
    ids=["an open task", "null", "a blank test split"],
)
def test_an_image_that_nobody_labelled_is_not_one_without_labels(tmp_path, name, content):
    path = put(plant(tmp_path, *LABELS, "f.png") / name, content)
    assert labels_of(path) == LABELS | {"f.png": None}
