import sys

import imagecodecs
import numpy as np
import pydicom
import pytest
from pictures import difference, put, scene
from pydicom.data import get_testdata_file
from readers import fingerprint, inputs_of, pixel_count, prepare_image, read_images

from whytree import WhytreeError

pytestmark = pytest.mark.filterwarnings("error")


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
    assert len(inputs_of([path.parent])) == 1
    assert np.asarray(prepare_image(path))[0, :, 0].tolist() == [0, 51, 255]
    assert not fingerprint(path).partly_read


def test_colour_and_further_frames(dicom):
    path = dicom(np.stack([scene(), scene(1)]), "RGB", 8)
    assert difference(prepare_image(path), scene()) == 0
    assert fingerprint(path).partly_read


@pytest.mark.parametrize("kept", [140, -20])
def test_a_file_that_is_cut_short(dicom, kept):
    path = dicom(np.asarray(scene()), "RGB", 8)
    with pytest.raises(WhytreeError, match="IM0001: cannot be read"):
        prepare_image(put(path, path.read_bytes()[:kept]))


@pytest.mark.parametrize(("dtype", "lowest"), [(np.uint16, 0), (np.int16, -2000)])
def test_jpeg_lossless(dicom, dtype, lowest):
    values = np.asarray(scene().convert("L"), dtype=dtype) * 16 + dtype(lowest)
    path = dicom(values, **WINDOW)
    expected, dataset = prepare_image(path), pydicom.dcmread(path)
    frame = imagecodecs.jpeg8_encode(values.view("u2") & 4095, lossless=True, bitspersample=12)
    dataset.PixelData = pydicom.encaps.encapsulate([frame])
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLosslessSV1
    dataset.save_as(path)
    assert difference(prepare_image(path), expected) == 0


def test_jpeg_lossless_in_colour_from_another_program():
    found, expected = (
        prepare_image(get_testdata_file(f"SC_rgb_{kind}.dcm", download=False))
        for kind in ("jpeg_gdcm", "rle")
    )
    assert difference(found, expected) == 0


def test_the_patient_is_read_from_the_header(dicom, tmp_path):
    values = np.zeros((9, 9), np.uint16)
    path = dicom(values, PatientID="P 17 ")
    put(tmp_path / "a" / "cut", path.read_bytes()[:-20])
    dicom(values, PatientID="").rename(tmp_path / "a" / "blank")
    put(tmp_path / "a" / "words.dcm", "words")
    with pytest.warns(UserWarning, match="no 'PatientID' is given"):
        assert read_images(tmp_path, groups="PatientID").groups == (None, "P 17", None)


def test_the_missing_extra_is_named(dicom, monkeypatch):
    path = dicom(np.asarray(scene()), "RGB", 8)
    monkeypatch.setitem(sys.modules, "pydicom", None)
    with pytest.raises(WhytreeError, match=r"IM0001.*pip install '.\[dicom\]'"):
        prepare_image(path)


def test_pixels_are_counted_from_the_header(dicom):
    assert pixel_count(dicom(np.zeros((2, 3, 5), np.uint16))) == 15
