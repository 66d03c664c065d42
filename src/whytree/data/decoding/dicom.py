"""Decode a DICOM file as a viewer shows it: rescaled, windowed, and inverted if it says so."""

from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from whytree.data.decoding.depth import DeepImage
from whytree.data.decoding.header import Header, check_size
from whytree.errors import missing_extra

_JPEG_LOSSLESS = ("1.2.840.10008.1.2.4.57", "1.2.840.10008.1.2.4.70")
# Files of several frames keep these tags in sequences, for all the frames or for each.
_FRAME_GROUPS = ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
_VALUE_GROUPS = ("PixelValueTransformationSequence", "FrameVOILUTSequence")


def decode(stream: IO[bytes]) -> Image.Image | DeepImage:
    """Return the first frame."""
    dataset = _read(stream, with_pixels=True)
    from pydicom.pixels.processing import apply_color_lut
    from pydicom.pixels.utils import pixel_array

    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        raise ValueError(
            "it is a DICOM file with no picture, or is cut short; remove or replace it"
        )
    check_size(dataset.Columns, dataset.Rows)
    try:
        is_lossless = dataset.file_meta.TransferSyntaxUID in _JPEG_LOSSLESS
        values = _lossless(dataset) if is_lossless else pixel_array(dataset, index=0)
    except (RuntimeError, ImportError):
        raise ValueError(
            f"its {dataset.file_meta.TransferSyntaxUID.name} is damaged, or has no decoder here; "
            "export it uncompressed"
        ) from None
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return DeepImage(apply_color_lut(values, dataset)).reduced()
    if values.ndim == 2:
        return _grey(values, dataset)
    return DeepImage(values, _stored_levels(dataset))


def read_header(stream: IO[bytes]) -> Header:
    tags = _read(stream, with_pixels=False)
    width, height = int(tags.get("Columns") or 0), int(tags.get("Rows") or 0)
    check_size(width, height)
    has_more = int(tags.get("NumberOfFrames") or 1) > 1
    patient = str(tags.get("PatientID") or "").strip()
    return Header(width * height, plain=False, left_out=has_more, patient=patient or None)


def _read(stream: IO[bytes], with_pixels: bool) -> Any:
    try:
        import pydicom
    except ImportError:
        raise missing_extra("DICOM", "dicom") from None
    stream.seek(0)
    dataset = pydicom.dcmread(stream, force=True, stop_before_pixels=not with_pixels)
    if not dataset.file_meta.get("TransferSyntaxUID"):  # Old files have no header to say it.
        implicit, little_endian = dataset.original_encoding
        explicit = "ExplicitVRLittleEndian" if little_endian else "ExplicitVRBigEndian"
        syntax = "ImplicitVRLittleEndian" if implicit else explicit
        dataset.file_meta.TransferSyntaxUID = getattr(pydicom.uid, syntax)
    return dataset


def _lossless(dataset: Any) -> NDArray[Any]:
    """Of pydicom's own two decoders, one is under the GPL, and one aborts on a damaged file."""
    from imagecodecs import jpeg8_decode
    from pydicom.encaps import get_frame
    from pydicom.pixels.processing import convert_color_space

    frame = get_frame(dataset.PixelData, 0, number_of_frames=dataset.get("NumberOfFrames") or 1)
    space = "RGB" if dataset.SamplesPerPixel == 3 else "GRAYSCALE"  # So nothing is converted.
    kind = f"{'i' if dataset.PixelRepresentation else 'u'}{dataset.BitsAllocated // 8}"
    spare = dataset.BitsAllocated - dataset.BitsStored
    values = jpeg8_decode(frame, colorspace=space, outcolorspace=space).astype(kind)
    if dataset.PhotometricInterpretation.startswith("YBR"):
        return convert_color_space(values, "YBR_FULL", "RGB")
    return np.asarray(values << spare >> spare)


def _grey(stored: NDArray[Any], dataset: Any) -> DeepImage:
    from pydicom.pixels.processing import apply_modality_lut, apply_voi

    for frames in _FRAME_GROUPS:
        for group in (dataset.get(frames) or [])[:1]:
            for name in _VALUE_GROUPS:
                dataset.update((group.get(name) or [{}])[0])
    inverted = (
        dataset.PhotometricInterpretation == "MONOCHROME1"
        or dataset.get("PresentationLUTShape") == "INVERSE"
    )
    slope = _number(dataset, "RescaleSlope") or 1
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(stored, dataset)
    else:
        values = stored * slope + (_number(dataset, "RescaleIntercept") or 0.0)
    centre, width = _number(dataset, "WindowCenter"), _number(dataset, "WindowWidth")
    if centre is not None and width is not None and width > 0:
        function = dataset.get("VOILUTFunction")
        if function == "SIGMOID":
            return DeepImage(np.tanh(2 * (values - centre) / width), (-1, 1), inverted)
        is_exact = function == "LINEAR_EXACT" or width <= 1
        white = centre + width / 2 - (0 if is_exact else 1)
        return DeepImage(values, (centre - width / 2, white), inverted)
    if dataset.get("VOILUTSequence"):
        values = apply_voi(np.rint(values).astype(np.int64), dataset)
        bits = dataset.VOILUTSequence[0].LUTDescriptor[2]
        return DeepImage(values, (0, 2**bits - 1), inverted)
    if dataset.get("ModalityLUTSequence"):
        return DeepImage(values, None, inverted)
    # With no window to apply it to, a rescale changes the picture only by its sign.
    padding = _number(dataset, "PixelPaddingValue") if stored.min() < stored.max() else None
    return DeepImage(stored, _stored_levels(dataset), inverted != (slope < 0), padding)


def _stored_levels(dataset: Any) -> tuple[float, float] | None:
    """Sixteen bits are stated for data of any depth, so only a lesser depth says something."""
    bits = dataset.get("BitsStored") or 16
    return (0, 2**bits - 1) if bits < 16 and not dataset.get("PixelRepresentation") else None


def _number(dataset: Any, keyword: str) -> float | None:
    value = dataset.get(keyword)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        value = value[0] if value else None
    return float(value) if isinstance(value, int | float) else None
