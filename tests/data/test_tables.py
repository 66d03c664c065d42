import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import plant, put
from readers import fit, inputs_of, labels_of, learned, rows_of

from whytree import WhytreeError, WhytreeWarning

IMAGES = ("img/a 1.jpg", "img/b.jpg", "img/é.png")
EXPECTED = [("img/b.jpg", "007"), ("img/a 1.jpg", "NA"), ("img/é.png", "no")]
CLEAN = "path,label\nimg/a 1.jpg,NA\nimg/b.jpg,007\nimg/é.png,no\n"
BODY = CLEAN.split("\n", 1)[1]
CELLS = st.text("=+-@'\",;|\t\n\r a1.é", min_size=1, max_size=6).filter(lambda s: s == s.strip())


@pytest.fixture
def labels_in(tmp_path):
    plant(tmp_path, *IMAGES)

    def read(content, name="labels.csv", split="train"):
        rows = sorted(rows_of(put(tmp_path / name, content)), key=lambda row: row.label or "")
        return [
            (row.id.removeprefix(f"{tmp_path}/"), row.label) for row in rows if row.split == split
        ]

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ", ",,")),
        "sep=:\n" + CLEAN.replace(",", ":"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        "Labels\nExported,Monday\n\n" + CLEAN,
        "# from a.jpg\n" + CLEAN,
        " File_Name ,CLASS\n" + BODY,
        "Bild,Sorte\n" + BODY,
        BODY,
        BODY.replace(",", " "),
        CLEAN + CLEAN,
        CLEAN.replace("/", "\\"),
        CLEAN.replace("img/", "C:\\Users\\me\\"),
        CLEAN.replace("img/", "https://example.com/x/").replace("g,", "g?v=1,").replace(" ", "%20"),
        CLEAN.replace("NA", "['NA']").replace(",no", ',"{""choices"": [""no""]}"'),
        "image,NA,007,no,age\nimg/a 1,1e0,0.000,0.0,7\nimg/b,0.0,1.0,0.0,1\nimg/é,0.0,0.0,1.0,0",
        "image,is_valid,NA,007,no\nimg/a 1,True,Y,,\nimg/b,False,-1,\u2713,\nimg/é,False,,,x",
        "image,label_NA,label_007,label_no\nimg/a 1,1,0,0\nimg/b,0,1,0\nimg/é,0,0,1",
        CLEAN.replace("NA", "\"('NA',)\""),
        BODY.replace("img/", "TRAINING,gs://bucket/img/"),
        CLEAN.replace("img/", "./IMG/").replace("é", "e\u0301"),
        CLEAN.replace(".jpg", "").replace(".png", "").replace("path", "id"),
        CLEAN.replace("NA", '"NA" '),
        ",id,label,picture\n0,7,no,img/é.png\n1,8,NA,img/a 1.jpg\n2,9,007,img/b.jpg",
        "NA,img/a 1.jpg\n007,img/b.jpg\nno,img/é.png",
    ],
)
def test_a_table_as_people_save_it(labels_in, content):
    assert labels_in(content) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "img/a 1.jpg: NA\nimg/b.jpg: 007\nimg/é.png: no"),
        ("a.yaml", "NA: [img/a 1.jpg]\n007: [img/b.jpg]\nno: [img/é.png]"),
        (
            "a.jsonl",
            '{"file_name": "img/a 1.jpg", "Label": "NA", "box": [1, 2]}\n'
            '{"label": "007", "file_name": "img/b.jpg"}\n'
            '{"file_name": "img/é.png", "label": ["no"]}',
        ),
    ],
)
def test_labels_in_documents(labels_in, name, content):
    assert labels_in(content, name) == EXPECTED


def test_a_class_named_target_is_one_column_among_the_others(labels_in):
    found = labels_in("image,target,photo,x\nimg/b,1,0,0\nimg/é,0,1,0")
    assert found == [("img/é.png", "photo"), ("img/b.jpg", "target")]


def test_a_class_may_hold_the_names_of_others(labels_in):
    assert ("img/b.jpg", "no, really") in labels_in(CLEAN.replace("007", '"no, really"'))
    with pytest.warns(WhytreeWarning, match="'no NA' is read as one class"):
        assert ("img/b.jpg", "no NA") in labels_in(CLEAN.replace("007", "no NA"))


def test_what_a_spreadsheet_does_to_ids_and_failed_lookups(tmp_path):
    table = put(plant(tmp_path, "007.jpg", "08.jpg") / "a.csv", "id,label\n7,cat\n8,#N/A")
    assert labels_of(table) == {"007.jpg": "cat", "08.jpg": None}


def test_a_folder_that_the_table_omits_is_counted(tmp_path, caplog):
    plant(tmp_path, "x/cat/1.jpg", "x/cat/2.jpg", "x/dog/1.jpg", "x/bird/1.jpg", "masks/1.png")
    table = put(tmp_path / "a.csv", "path,label,set\nx/cat/1.jpg,a,train\nx/dog/1.jpg,b,test")
    with caplog.at_level("INFO", "whytree"):
        rows_of(table)
        assert len(inputs_of(table)) == 2
    assert caplog.text.count("does not list 2 images") == 2


def test_a_table_that_contradicts_the_class_folders_stops_the_fit(tmp_path):
    plant(tmp_path, "part1/a.jpg", "part1/b.jpg", "part2/c.jpg", "part2/d.jpg")
    put(tmp_path / "skin.csv", "image_id,dx,age\na,0,7\nb,0,7\nc,1,7\nd,1,7")
    put(tmp_path / "marks.csv", "image,dark,pale\na,yes,no\nb,no,yes")
    put(tmp_path / "predicted.csv", "id,label,probability\na,part1,0.9\nb,part2,0.6")
    assert list(learned(tmp_path)) == ["part1", "part2"]
    put(tmp_path / "skin.csv", "image_id,dx,age\na,x,7\nb,y,7\nc,x,7\nd,y,7")
    with pytest.raises(WhytreeError, match="skin.csv: its labels differ"):
        fit(tmp_path)
    assert len(inputs_of(tmp_path)) == 4


@pytest.mark.parametrize(
    ("name", "encoding"), [("kočka", "cp1250"), ("crème", "cp1252"), ("кот", "cp1251")]
)
def test_a_code_page_that_leaves_a_doubt_is_refused(labels_in, name, encoding):
    with pytest.raises(WhytreeError, match="labels.csv .*code page.*CSV UTF-8"):
        labels_in(f"path,label\nimg/b.jpg,{name}".encode(encoding))


def test_a_last_row_of_totals_is_no_image(labels_in):
    table = "image,cat,dog\nimg/a 1.jpg,1,0\nimg/b.jpg,1,0\nimg/é.png,0,1\n"
    assert labels_in(table + "Total,2,1") == labels_in(table)


def test_split_column(labels_in):
    content = "path,label,split\nimg/a 1.jpg,1.0,Training\nimg/b.jpg,1,valid\nimg/é.png,1,train"
    assert labels_in(content) == [("img/é.png", "1"), ("img/a 1.jpg", "1.0")]
    assert labels_in(content, split="val") == [("img/b.jpg", "1")]


def test_images_in_a_folder_named_after_the_table(labels_in):
    assert labels_in("id,label\nb,x\n", "img.csv") == [("img/b.jpg", "x")]


def test_a_missing_image_and_a_missing_label_are_named(tmp_path):
    rows = "path,label\nimg/b.jpg,\nimg/gone.jpg,x\nimg/é.png,y\nimg/a 1.jpg,x"
    with pytest.warns(WhytreeWarning) as caught:
        assert learned(put(plant(tmp_path, *IMAGES) / "a.csv", rows)) == {"x": 1, "y": 1}
    assert "want of a label: 1 image" in str(caught[0].message)
    assert "b.jpg" in str(caught[0].message)
    assert "gone.jpg: cannot be read" in str(caught[1].message)


def test_a_missing_image_is_not_replaced_by_a_namesake_of_another_class(tmp_path):
    plant(tmp_path, "new/cat/1.jpg", "new/dog/1.jpg", "new/dog/2.jpg", "new/dog/3.jpg")
    rows = "/old/cat/1.jpg,cat\n/old/cat/2.jpg,cat\n/old/dog/1.jpg,dog\n/old/dog/3.jpg,dog"
    with pytest.warns(WhytreeWarning, match="^/old/cat/2.jpg: cannot be read"):
        found = rows_of(put(tmp_path / "a.csv", rows))
    assert [(row.id.removeprefix(str(tmp_path)), row.label) for row in found] == [
        ("/new/cat/1.jpg", "cat"),
        ("/new/dog/1.jpg", "dog"),
        ("/new/dog/3.jpg", "dog"),
    ]


def test_input_keeps_its_order_and_needs_no_labels(tmp_path):
    plant(tmp_path, "b.jpg", "a.jpg")
    for content in ("b.jpg\na.jpg\n", "image\nb.jpg\na.jpg\n"):
        found = inputs_of(put(tmp_path / "list.txt", content))
        assert found == [str(tmp_path / "b.jpg"), str(tmp_path / "a.jpg")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "img/b.jpg,cat, tabby", "line 5: 3 cells under a header of 2"),
        (CLEAN.replace("NA", '"NA'), "line 2.*quote is not closed"),
        (CLEAN + ",cat", "line 5: the image's path is missing"),
        (CLEAN.replace("img/", "other/"), "there is no .*relative to this file"),
        ("path,label,Label\nimg/b.jpg,a,b", "two columns are named 'label'"),
        ("path,width,height\nimg/b.jpg,4,4", "no column is named 'label'"),
        (CLEAN + 'img/b.jpg,"{""choices"": [""a"", ""b""]}"', "line 5: .*'a' and 'b'.*multilabel"),
        (CLEAN + "img/b.jpg,\"['a', 'b']\"", "line 5: .*one label an image"),
        (CLEAN + "img/b.jpg,no|other", "line 5: .*one label an image"),
        (CLEAN + 'img/b.jpg,"no, NA"', "line 5: .*one label an image"),
        ("img/é.png 1\nimg/b.jpg 0 2", "line 2: .*'0' and '2'.*one label an image"),
        ("image,a,b\nimg/é.png,1,0\nimg/b.jpg,1,1", "line 3: .*one label an image"),
        (CLEAN + "img/b.jpg,['a' 'b']", "line 5: .*one label an image"),
        (CLEAN + 'img/b.jpg,"[a, b]"', "line 5: .*one label an image"),
        (CLEAN + 'img/b.jpg,"no\nNA"', "line 5: .*one label an image"),
        (CLEAN + "img/b.jpg,x\nimg/é.png,x", "line 5: .*'007' and 'x'.*one label an image"),
        ("path,label,label 2\nimg/b.jpg,a,b\nimg/é.png,b", "line 2: .*one label an image"),
        ("id,a,b,c\nimg/b,1,0,0\nimg/é,0,0,1\nimg/a 1,0,0,l", "line 4: 'c' is 'l'"),
        ("img/b.jpg,4,cat", "3 columns have no names"),
        (CLEAN + "img/b.jpg,big;small", "line 5: .*one label an image"),
        ("path,patient_id\nimg/b.jpg,7", "no column is named 'label'"),
        ("a,b\nc,d", "lists no images"),
        ("path,label\n", "lists no images"),
        ("\n,,\n", "is empty"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, content, cause):
    with pytest.raises(WhytreeError, match=f"labels.csv.*{cause}"):
        fit(put(plant(tmp_path, *IMAGES) / "labels.csv", content))


def test_a_workbook_is_not_read_by_half(refused, tmp_path):
    book = openpyxl.Workbook()
    for name in ("May", "June"):
        book.create_sheet(name).append(["path", "label"])
    book.save(path := tmp_path / "a.xlsx")
    assert "'May' and 'June' each hold" in refused("fit", path, "-o", tmp_path / "m")


@pytest.fixture
def predicted(cli, toy_files, toy_model, tmp_path):
    """What `predict` prints for embeddings with these ids."""

    def run(ids, *flags):
        with np.load(toy_files / "test.npz") as toy:
            np.savez(tmp_path / "ids.npz", embeddings=toy["embeddings"][: len(ids)], ids=ids)
        return cli("predict", toy_model, tmp_path / "ids.npz", *flags).out

    return run


def cells_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))[1:]


def test_formulas_are_disarmed_and_numbers_are_not(predicted):
    formulas, numbers = ["=1+1", "+cmd", "-2+3", "@x", " =x", "\tx"], ["-0.25", "-1e-05"]
    rows = cells_of(predicted([*formulas, *numbers], "--scores"))
    assert [row[0] for row in rows] == [*(f"'{text}" for text in formulas), *numbers]
    scores = [cell for row in rows for cell in row[1:] if "-0." in cell]
    assert min(map(float, scores)) < 0


@pytest.mark.parametrize("name", ["a\r=1+1.png", "a\r\n@b.png", "\r=1", "Icon\r"])
def test_a_carriage_return_stays_inside_its_cell(predicted, tmp_path, name):
    ((cell, label, *_),) = cells_of(text := predicted([name]))
    assert cell == (f"'{name}" if name[0] == "\r" else name)
    assert labels_of(put(plant(tmp_path, name) / "a.csv", text)) == {name: label}


@settings(max_examples=10)
@given(st.lists(CELLS, min_size=8, max_size=20, unique=True))
def test_our_csv_holds_no_formula_and_reads_back(predicted, tmp_path, ids):
    text = predicted(ids)
    for cell, *_ in cells_of(text):
        assert cell[0] not in "=+-@" or np.isfinite(float(cell))
    # The same cells, as the groups of a table of pictures.
    lines = [[row[0], "x", f"{number}.png"] for number, row in enumerate(cells_of(text))]
    plant(tmp_path, *(line[-1] for line in lines))
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([["plant", "label", "path"], *lines])
    assert [row.group for row in rows_of(tmp_path / "a.csv", groups="plant")] == ids
