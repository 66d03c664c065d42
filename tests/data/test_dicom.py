import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
from pictures import put, scene
from pydicom.data import get_testdata_file
from readers import EXACT, answer, distance, inputs_of, rows_of

from whytree import WhytreeError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def item(**tags):
    dataset = pydicom.Dataset()
    dataset.update(tags)
    return dataset


@pytest.fixture
def dicom(tmp_path):
    def write(values, photometric="MONOCHROME2", bits=12, **tags):
        dataset = item(SOPClassUID=pydicom.uid.SecondaryCaptureImageStorage, **tags)
        dataset.set_pixel_data(values, photometric, bits)
        dataset.save_as(tmp_path / "IM0001", enforce_file_format=True)
        return tmp_path / "IM0001"

    return write


WINDOW = {"WindowCenter": 500, "WindowWidth": 1001}
RESCALE = {"RescaleSlope": 2, "RescaleIntercept": -1000}
PER_FRAME = item(
    PixelValueTransformationSequence=[item(**RESCALE)], FrameVOILUTSequence=[item(**WINDOW)]
)
LOOK_UP = item(LUTDescriptor=[3, 0, 8])
LOOK_UP.add_new("LUTData", "US", [0, 51, 255])


@pytest.mark.parametrize(
    ("stored", "tags"),
    [
        ([0, 819, 4095], {}),
        ([4095, 3276, 0], {"photometric": "MONOCHROME1"}),
        ([4095, 3276, 0], {"RescaleSlope": -1, "RescaleIntercept": 0}),
        ([0, 200, 3000], WINDOW),
        ([0, 200, 3000], {"WindowCenter": [500, 40], "WindowWidth": [1001, 80]}),
        ([3000, 800, 0], {**WINDOW, "photometric": "MONOCHROME1"}),
        ([100, 600, 1000], WINDOW | RESCALE),
        ([100, 600, 1000], {"SharedFunctionalGroupsSequence": [PER_FRAME]}),
        ([0, 1965, 4000], {"WindowCenter": 2000, "WindowWidth": 101, "VOILUTFunction": "SIGMOID"}),
        ([0, 1, 2], {"VOILUTSequence": [LOOK_UP]}),
        ([0, 819, 4095], {"WindowCenter": "", "WindowWidth": "", "RescaleSlope": ""}),
    ],
)
def test_values_are_shown_as_the_tags_say(dicom, stored, tags):
    path = dicom(np.array([stored], dtype=np.uint16), **tags)
    assert len(inputs_of(path.parent)) == 1
    assert distance(path, np.uint8([[0, 51, 255]])) < EXACT


def test_colour_and_further_frames(dicom):
    path = dicom(np.stack([scene(), scene(1)]), "RGB", 8)
    with pytest.warns(UserWarning, match="more pages, frames or channels"):
        assert distance(path, scene()) < EXACT


@pytest.mark.parametrize("kept", [140, -20])
def test_a_file_that_is_cut_short(dicom, kept):
    path = dicom(np.asarray(scene()), "RGB", 8)
    with pytest.raises(WhytreeError, match="IM0001: cannot be read"):
        answer(put(path, path.read_bytes()[:kept]))


@pytest.mark.parametrize(("dtype", "lowest"), [(np.uint16, 0), (np.int16, -2000)])
def test_jpeg_lossless(dicom, dtype, lowest):
    values = np.asarray(scene().convert("L"), dtype=dtype) * 16 + dtype(lowest)
    path = dicom(values, **WINDOW)
    dataset = pydicom.dcmread(path)
    frame = imagecodecs.jpeg8_encode(values.view("u2") & 4095, lossless=True, bitspersample=12)
    dataset.PixelData = pydicom.encaps.encapsulate([frame])
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    dataset.save_as(packed := path.with_name("IM0002"))
    assert distance(packed, path) < EXACT


def test_jpeg_lossless_in_colour_from_another_program():
    found, expected = (
        get_testdata_file(f"SC_rgb_{kind}.dcm", download=False) for kind in ("jpeg_gdcm", "rle")
    )
    assert distance(found, expected) < EXACT


def test_the_patient_is_read_from_the_header(dicom, tmp_path):
    values = np.zeros((9, 9), np.uint16)
    path = dicom(values, PatientID="P 17 ")
    put(tmp_path / "a" / "named", path.read_bytes())
    dicom(values, PatientID="").rename(tmp_path / "a" / "blank")
    put(tmp_path / "a" / "words.dcm", "words")
    with pytest.warns(UserWarning, match="no 'PatientID' is given|words.dcm"):
        assert [row.group for row in rows_of(tmp_path, groups="PatientID")] == [None, "P 17"]


def test_the_missing_extra_is_named(dicom, monkeypatch):
    path = dicom(np.asarray(scene()), "RGB", 8)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(WhytreeError, match=r"IM0001.*pip install '.\[dicom\]'"):
        answer(path)
