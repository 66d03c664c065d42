import hashlib
import io
import sqlite3
import struct
import sys
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import encoded, put, scene
from PIL import Image, ImageCms, ImageDraw, PngImagePlugin
from readers import (
    EXACT,
    LOSSY,
    ROUNDED,
    answer,
    distance,
    embedded,
    is_partly_read,
    model,
    refusal_or_name,
)

from whytree import WhytreeError

T = Image.Transpose
# How a camera stores an upright picture under each orientation tag.
STORED_AS = {
    2: T.FLIP_LEFT_RIGHT,
    3: T.ROTATE_180,
    4: T.FLIP_TOP_BOTTOM,
    5: T.TRANSPOSE,
    6: T.ROTATE_90,
    7: T.TRANSVERSE,
    8: T.ROTATE_270,
}
RAMP = np.tile(np.linspace(0, 1, 256), (4, 1))
GREY_RAMP = np.uint8(np.rint(RAMP * 255))


@pytest.fixture
def saved(tmp_path):
    return lambda content, name="picture": put(tmp_path / name, content)


def tagged(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def png(width, height, depth, colour_type, rows, significant_bits=None):
    """Pillow cannot write 16-bit colour, nor a header that promises more than it has."""

    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows), 1)
    stated = chunk(b"sBIT", bytes([significant_bits])) if significant_bits else b""
    start = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + stated
    return start + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")


def deep_tiff(values, deflate):
    """An RGB TIFF of one strip, in the byte order of the 16-bit values."""
    order = values.dtype.str[0]
    strip = zlib.compress(values.tobytes()) if deflate else values.tobytes()
    height, width, _ = values.shape
    tags = {256: width, 257: height, 258: 16, 259: 8 if deflate else 1, 262: 2, 273: 8, 277: 3}
    tags |= {278: height, 279: len(strip)}
    entries = b"".join(struct.pack(f"{order}HHIHxx", tag, 3, 1, n) for tag, n in tags.items())
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(strip))
    return start + strip + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def heic(image):
    import pillow_heif

    stream = io.BytesIO()
    pillow_heif.from_pillow(image).save(stream, quality=95)
    return stream.getvalue()


@pytest.mark.parametrize(
    "image_format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "PPM", "MPO", "JPEG2000"]
)
@pytest.mark.parametrize("name", ["no extension", "WRONG.HEIC"])
def test_format_is_read_from_content(saved, image_format, name):
    assert distance(saved(encoded(scene(), image_format), name), scene()) < LOSSY


def test_heic_under_any_name(saved):
    assert distance(saved(heic(scene()), "a.jpg"), scene()) < LOSSY


def test_missing_heic_decoder_is_named(saved, monkeypatch):
    content = heic(scene())
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(WhytreeError, match="a.heic.*'heic' extra"):
        answer(saved(content, "a.heic"))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_orientation_is_applied_once(tmp_path, image_format, orientation):
    stored = scene().transpose(STORED_AS[orientation])
    path = put(tmp_path / "a", encoded(stored, image_format, exif=tagged(orientation)))
    assert distance(path, scene()) < LOSSY
    with path.open("rb") as stream, Image.open(stream) as opened:
        assert distance(opened, path) < EXACT


@pytest.mark.parametrize("exif", [b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0junk", tagged(99)])
def test_damaged_metadata_does_not_cost_the_picture(saved, exif):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert distance(saved(encoded(scene(), "JPEG", exif=exif)), scene()) < LOSSY


@pytest.mark.parametrize("white", [255, 1023, 4095, 16383, 65535])
@pytest.mark.parametrize(
    ("image_format", "dtype"), [("PNG", "<u2"), ("TIFF", ">u2"), ("TIFF", "i4")]
)
def test_deep_grey_keeps_its_detail(saved, white, image_format, dtype):
    deep = Image.fromarray(np.rint(RAMP * white).astype(dtype))
    assert distance(saved(encoded(deep, image_format)), GREY_RAMP) < EXACT


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_colour_keeps_its_detail(saved, white):
    values = np.rint(np.asarray(scene()) / 255 * white).astype(">u2")
    tiffs = [
        deep_tiff(values.astype(order), deflate) for order in (">u2", "<u2") for deflate in (0, 1)
    ]
    for content in [png(48, 32, 16, 2, map(bytes, values)), *tiffs]:
        assert distance(saved(content), scene()) < ROUNDED


@pytest.mark.parametrize(("black", "white"), [(0, 1), (0, 255), (-1, 1), (0, 1.02), (-1000, 3e6)])
def test_floats_keep_their_detail(saved, black, white):
    values = (black + RAMP * (white - black)).astype(np.float32)
    values[1, :3] = np.nan, np.inf, -np.inf
    expected = GREY_RAMP.copy()
    expected[1, :3] = 0, 255, 0
    assert distance(saved(encoded(Image.fromarray(values), "TIFF")), expected) < EXACT


@pytest.mark.parametrize(
    ("dtype", "white", "outliers"),
    [
        ("u2", 4095, [65535]),
        ("u2", 1023, [9000, 30000, 65535]),
        ("u2", 16383, [65535] * 60),
        ("i4", 4095, [-32768, 10**6]),
        ("f4", 1, [-9999, 3e38]),
    ],
)
def test_outliers_do_not_set_the_scale(saved, dtype, white, outliers):
    values = (RAMP * white if dtype == "f4" else np.rint(RAMP * white)).astype(dtype)
    values[1, : len(outliers)] = outliers
    expected = GREY_RAMP.copy()
    expected[1, : len(outliers)] = [255 if value > 0 else 0 for value in outliers]
    for picture in (saved(encoded(Image.fromarray(values), "TIFF")), values):
        assert distance(picture, expected) < EXACT


def test_a_few_spots_on_a_flat_background_are_no_outliers():
    expected = np.zeros((40, 40), dtype=np.uint8)
    expected[0, :2] = 51, 204
    assert distance(expected * np.uint16(257), expected) < EXACT


@pytest.mark.parametrize(
    ("colour_type", "channels"), [(2, [0, 1, 2]), (6, [0, 1, 2, 3]), (4, [0, 3])]
)
def test_deep_colour_with_a_hot_pixel_or_alpha(saved, colour_type, channels):
    picture = scene().convert("L").convert("RGB") if colour_type == 4 else scene()
    values = np.dstack([np.asarray(picture, dtype=int) * 16, np.full((32, 48), 65535)])
    values[5, 5] = 65535
    picture.putpixel((5, 5), (255, 255, 255))
    rows = (row.astype(">u2").tobytes() for row in values[:, :, channels])
    assert distance(saved(png(48, 32, 16, colour_type, rows)), picture) < ROUNDED


def test_deep_colour_in_separate_planes(saved):
    planes = (np.asarray(scene()).astype("<u2") * 16).transpose(2, 0, 1)
    size = planes[0].nbytes
    lists = struct.pack("<6I", 8, 8 + size, 8 + 2 * size, size, size, size)
    tags = {
        256: 48,
        257: 32,
        258: 16,
        262: 2,
        273: 8 + 3 * size,
        277: 3,
        279: 20 + 3 * size,
        284: 2,
    }
    entries = [struct.pack("<HHII", t, 4, 3 if t in (273, 279) else 1, n) for t, n in tags.items()]
    start = b"II*\0" + struct.pack("<I", 32 + 3 * size) + planes.tobytes() + lists
    assert distance(saved(start + b"\x08\0" + b"".join(entries) + bytes(4)), scene()) < ROUNDED


def test_linear_light_is_brought_to_a_screens_gamma(saved):
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100_000))
    content = encoded(Image.fromarray(np.uint16([[0, 1900, 40000]])), pnginfo=gamma)
    assert distance(saved(content), np.uint8([[0, 51, 204]])) < EXACT


def tiff(values, dtype="u2", **options):
    return encoded(Image.fromarray(np.array([values]).astype(dtype)), "TIFF", **options)


@pytest.mark.parametrize(
    "content",
    [
        tiff([0, 819], tiffinfo={281: 4095}),
        tiff([0, 51], tiffinfo={281: 65535}),
        tiff([100, 200], tiffinfo={280: 100, 281: 600}),
        tiff([-1, 0], "f4", tiffinfo={340: -1.0, 341: 4.0}),
        tiff([10, 20], description="ImageJ=1.54f\nmin=10.0\nmax=60.0\n"),
        tiff([-9999, 0.2], "f4", tiffinfo={42113: "-9999"}),
        tiff([4095, 3276]).replace(b"\6\1\3\0\1\0\0\0\1", b"\6\1\3\0\1\0\0\0\0"),
        png(2, 1, 16, 0, [struct.pack(">2H", 0, 819)], significant_bits=12),
        png(2, 1, 16, 0, [struct.pack(">2H", 0, 819 << 4)], significant_bits=12),
        b"P5\n# camera\n2 1\n4095\n" + struct.pack(">2H", 0, 819),
    ],
    ids=lambda _: "",
)
def test_what_tags_say_of_deep_values_is_honoured(saved, content):
    assert distance(saved(content), np.uint8([[0, 51]])) < EXACT


@pytest.mark.parametrize("image_format", ["PNG", "TIFF"])
def test_a_deep_image_is_turned_upright_once(saved, image_format):
    grey = scene().convert("L")
    deep = Image.fromarray(np.asarray(grey.transpose(STORED_AS[6])).astype("u2") * 257)
    upright = saved(encoded(deep, image_format, exif=tagged(6)))
    assert distance(upright, grey.convert("RGB")) < EXACT


@pytest.mark.parametrize("description", ["ImageJ=1.54f\nimages=3\nchannels=3\n", '<OME SizeC="3">'])
def test_pages_that_are_channels_make_one_picture(tmp_path, description):
    red, *others = (Image.fromarray(np.asarray(c).astype("u2") * 16) for c in scene().split())
    content = encoded(red, "TIFF", save_all=True, append_images=others, description=description)
    path = put(tmp_path / "a", content)
    assert distance(path, scene()) < ROUNDED
    assert not is_partly_read(path)


def test_a_thumbnail_is_neither_the_picture_nor_missed(tmp_path):
    thumbnail, full = scene(1, (6, 4)), scene()
    full.encoderinfo = {"tiffinfo": {254: 0}}
    content = encoded(thumbnail, "TIFF", tiffinfo={254: 1}, save_all=True, append_images=[full])
    path = put(tmp_path / "a", content)
    assert distance(path, scene()) < EXACT
    assert not is_partly_read(path)


def test_only_files_that_are_decoded_anew_lose_their_cached_vectors(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYTREE_CACHE", str(tmp_path / "cache"))
    plain = [encoded(scene(), name) for name in ("JPEG", "PNG", "TIFF", "WEBP", "GIF")]
    deep = [tiff([0, 9]), png(1, 1, 16, 2, [bytes(6)])]
    embedded(*(put(tmp_path / f"{n}.png", content) for n, content in enumerate(plain + deep)))
    (file,) = tmp_path.glob("cache/vectors/*.sqlite")
    with closing(sqlite3.connect(file)) as cache:
        keys = {key for (key,) in cache.execute("SELECT key FROM vectors")}
    hashes = [hashlib.sha256(content).hexdigest() for content in plain + deep]
    assert len(keys) == len(hashes)
    assert keys & {*hashes} == {*hashes[: len(plain)]}


@pytest.mark.parametrize("image_format", ["JPEG", "TIFF"])
def test_cmyk_has_true_colours(saved, image_format):
    assert distance(saved(encoded(scene().convert("CMYK"), image_format)), scene()) < LOSSY


def test_colour_profile_is_applied(saved):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    stored = Image.merge("RGB", scene().split()[::-1])
    assert distance(saved(encoded(stored, icc_profile=swapped)), scene()) < ROUNDED
    assert distance(saved(encoded(stored, icc_profile=b"junk")), stored) < EXACT


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "RGB", "I;16"])
@pytest.mark.parametrize("hidden", [7, 200])
def test_transparency_is_laid_on_white(saved, mode, hidden):
    inside = np.zeros((8, 8), dtype=bool)
    inside[2:5, 1:6] = True
    grey = Image.fromarray(np.where(inside, 0, hidden).astype(np.uint8))
    if mode.endswith("A"):
        grey.putalpha(Image.fromarray(inside))
        content = encoded(grey.convert(mode))
    else:
        content = encoded(
            grey.convert(mode), transparency=(hidden,) * 3 if mode == "RGB" else hidden
        )
    assert distance(saved(content), ~inside) < EXACT


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize("outlined", [False, True])
def test_a_white_shape_on_transparency_is_there_beside_a_black_one(saved, mode, outlined):
    picture = Image.new("RGBA", (40, 20), (255, 255, 255, 0))
    ImageDraw.Draw(picture).rectangle((2, 2, 17, 17), "white", "black" if outlined else None)
    ImageDraw.Draw(picture).rectangle((22, 2, 37, 17), "black")
    expected = Image.new("RGB", picture.size, "white" if outlined else (128, 128, 128))
    expected.paste(picture, mask=picture)
    assert distance(saved(encoded(picture.convert(mode))), expected) < ROUNDED


@pytest.mark.parametrize("image_format", ["GIF", "PNG", "WEBP", "TIFF", "MPO"])
@pytest.mark.filterwarnings("ignore:1 file holds more pages")
def test_the_first_frame_is_used_and_the_rest_are_noticed(saved, tmp_path, image_format):
    content = encoded(scene(), image_format, save_all=True, append_images=[scene(1)])
    assert distance(saved(content), scene()) < LOSSY
    assert is_partly_read(tmp_path / "picture") == (image_format != "MPO")


@pytest.mark.parametrize("size", [(1, 1), (1, 9000), (9000, 2)])
def test_extreme_shapes(saved, size):
    picture = Image.new("RGB", size, "teal")
    assert distance(saved(encoded(picture, "JPEG")), picture) < LOSSY


def test_arrays_in_their_usual_forms():
    values = np.asarray(scene())
    opaque = np.dstack([values, np.full((32, 48), 255, dtype=np.uint8)])
    forms = [values / 255, values.astype(int), values.astype(np.uint16) * 257, opaque / 255]
    for form in [values, opaque, values.transpose(2, 0, 1), *forms]:
        assert distance(form, scene()) < EXACT
    assert distance(np.eye(2, dtype=bool), np.uint8([[255, 0], [0, 255]])) < EXACT


@pytest.mark.parametrize(
    "source", [np.zeros(5), np.zeros((9, 9, 9)), np.zeros((0, 4)), np.full((2, 2), np.nan), None]
)
def test_other_arrays_are_refused(source):
    with pytest.raises(WhytreeError, match="cannot be read as an image"):
        model().answer([scene(), source])


def test_callers_image_is_left_alone():
    image = scene()
    image.info["note"] = "mine"
    answer(image)
    assert (image.size, image.info) == ((48, 32), {"note": "mine"})


def test_a_large_jpeg_loses_nothing_by_being_decoded_small(saved):
    picture = scene(size=(1600, 1200))
    content = encoded(picture.transpose(STORED_AS[6]), "JPEG", exif=tagged(6), quality=95)
    assert distance(saved(content), picture) < ROUNDED


def test_200_megapixels_work_and_pillows_limit_is_put_back(saved):
    content = encoded(Image.new("L", (16320, 12240), 90), "JPEG")
    model()
    before = Image.MAX_IMAGE_PIXELS, list(warnings.filters)
    assert distance(saved(content), np.uint8([[90]])) < EXACT
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters) == before


@pytest.mark.parametrize("side", [18_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(saved, side):
    with pytest.raises(WhytreeError, match="limit of 300,000,000 pixels"):
        answer(saved(png(side, side, 8, 0, [])))


def test_threads_share_one_lazy_image_and_restore_the_limit(tmp_path):
    path = put(tmp_path / "a.png", encoded(scene(size=(400, 300))))
    model()
    before = Image.MAX_IMAGE_PIXELS
    with Image.open(path) as lazy, ThreadPoolExecutor(8) as pool:
        hashes = {one["sha256"] for one in pool.map(answer, [lazy] * 16)}
    assert hashes == {answer(scene(size=(400, 300)))["sha256"]}
    assert before == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("half.jpg", encoded(scene(size=(300, 300)), "JPEG")[:2000], "damaged"),
        ("half.png", encoded(scene())[:500], "damaged"),
        ("empty.jpg", b"", "empty"),
        ("page.jpg", b"<html>404</html>", "not in a known image format"),
        ("lfs.png", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("drawing.svg", b"<svg/>", "no decoder for SVG"),
        (
            "script.jpg",
            b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n",
            "not in a known image format",
        ),
        ("raw.bin", encoded(scene(), "TIFF", tiffinfo={254: 1}), "only a preview"),
        ("raw.NEF", encoded(scene(), "TIFF"), "camera raw"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unreadable_files_are_named_with_the_cause(saved, name, content, cause):
    with pytest.raises(WhytreeError, match=f"{name}: .*{cause}"):
        answer(saved(content, name))


def test_missing_file(tmp_path):
    with pytest.raises(WhytreeError, match="gone.jpg.*no such file"):
        answer(tmp_path / "gone.jpg")


def test_hash_follows_content(tmp_path):
    def content_hash(picture):
        return answer(picture)["sha256"]

    first, copy = (put(tmp_path / name, encoded(scene())) for name in "ab")
    assert content_hash(first) == content_hash(str(copy))
    assert content_hash(first) != content_hash(put(copy, encoded(scene(1))))
    assert content_hash(scene()) == content_hash(np.asarray(scene())) != content_hash(scene(1))
    assert content_hash(np.zeros((6, 8))) != content_hash(np.zeros((8, 6)))


@given(
    st.sampled_from(["JPEG", "PNG", "GIF", "WEBP", "BMP", "PPM"]), st.integers(30, 300), st.binary()
)
def test_damaged_bytes_give_a_picture_or_a_refusal(tmp_path, image_format, position, junk):
    whole = encoded(scene(), image_format)
    path = put(tmp_path / "a", whole[:position] + junk + whole[position + len(junk) :])
    message = refusal_or_name(answer, path)
    assert message == path.name or message.startswith(f"{path}: cannot be read")
    assert "\n" not in message


@pytest.mark.filterwarnings("ignore:1 file holds more pages")
def test_real_samples(shared):
    folder = shared / "photos/formats"
    for path in folder.iterdir():
        apart = distance(path, folder / "hopper.png")
        assert apart < LOSSY or "gray" in path.name or "hopper" not in path.name, path.name
    with Image.open(folder / "16bit.cropped.tif") as deep:
        clipped = deep.convert("L")
    assert distance(folder / "16bit.cropped.tif", clipped) > 2 * LOSSY
