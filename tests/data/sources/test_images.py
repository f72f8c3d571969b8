import io
import struct
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from torchvision import transforms

from lifelong.data.preparation import Preparation
from lifelong.data.sources.images import decoded, draft_side, fitted, read_image, read_images
from lifelong.errors import InputError

RGB = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
GREY = RGB[..., 0]
SHAPE = (3, 12, 16)


def saved(path, image, shape=SHAPE, **options):
    image.save(path, **options)
    return read_image(path, shape).transpose(1, 2, 0)


def encoded(kind, **options):
    buffer = io.BytesIO()
    Image.fromarray(np.tile(RGB, (8, 8, 1))).save(buffer, kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "name", ["a.PNG", "a.webp", "a.bmp", "a.tif", "a.ppm", "a.jp2", "a.pcx", "a.qoi"]
)
def test_lossless_formats_give_the_same_pixels(tmp_path, name):
    assert np.array_equal(saved(tmp_path / name, Image.fromarray(RGB), lossless=True), RGB)


@pytest.mark.parametrize("mode", ["RGBA", "CMYK"])
def test_colour_modes_give_the_same_pixels(tmp_path, mode):
    assert np.array_equal(saved(tmp_path / "a.tif", Image.fromarray(RGB).convert(mode)), RGB)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("rgb.png", Image.fromarray(GREY).convert("RGB")),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("alpha.png", Image.fromarray(GREY).convert("LA")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep.pgm", Image.fromarray(GREY.astype(np.int32) * 257)),
        ("big-endian.tif", Image.fromarray((GREY.astype(np.uint16) * 257).astype(">u2"))),
        ("float.tif", Image.fromarray(GREY.astype(np.float32) / 255)),
    ],
)
def test_grey_is_the_same_however_it_is_stored(tmp_path, name, image, channels):
    pixels = saved(tmp_path / name, image, (channels, 12, 16))
    assert np.array_equal(pixels, np.dstack([GREY] * channels))


def test_transparent_parts_are_white(tmp_path):
    assert (saved(tmp_path / "a.png", Image.new("RGBA", (5, 5), (9, 9, 9, 0))) == 255).all()
    assert (saved(tmp_path / "b.png", Image.new("P", (5, 5), 0), transparency=0) == 255).all()


def test_cmyk_jpeg_keeps_its_colour(tmp_path):
    image = Image.new("RGB", (16, 16), (200, 40, 90)).convert("CMYK")
    assert np.allclose(saved(tmp_path / "a.jpg", image), (200, 40, 90), atol=3)


def test_cmyk_follows_its_embedded_profile(tmp_path):
    # An ICC profile in which paper is white, all inks are black, and cyan is L* = 50 (sRGB 119).
    lab = b"\xff\x80\x80" + b"\x80\x80\x80" * 14 + b"\x00\x80\x80"
    ramp, matrix = bytes(range(256)), struct.pack(">9i", *np.eye(3, dtype=int).ravel() << 16)
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + matrix + ramp * 4 + lab + ramp * 3
    header = struct.pack(">I4xI12s12x4s", 144 + len(table), 0x02100000, b"prtrCMYKLab ", b"acsp")
    profile = header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    cyan = Image.new("CMYK", (4, 4), (255, 0, 0, 0))
    pixels = saved(tmp_path / "a.tif", cyan, icc_profile=profile)
    assert np.allclose(pixels, 119, atol=2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_matches_pillows(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(RGB).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        upright = np.asarray(ImageOps.exif_transpose(image)).transpose(2, 0, 1)
    assert upright.shape == ((3, 16, 12) if orientation > 4 else SHAPE)
    assert np.array_equal(read_image(tmp_path / name, upright.shape), upright)


def test_unreadable_exif_does_not_spoil_a_photo(tmp_path):
    pixels = saved(tmp_path / "a.png", Image.fromarray(RGB), exif=b"Exif\0\0nonsense")
    assert np.array_equal(pixels, RGB)


def test_a_big_jpeg_matches_its_full_decoding(tmp_path):
    Image.fromarray(RGB).resize((1600, 1200)).save(tmp_path / "a.jpg", quality=95)
    with Image.open(tmp_path / "a.jpg") as image:
        full = np.asarray(image.resize((32, 32)), int).transpose(2, 0, 1)
    assert np.abs(read_image(tmp_path / "a.jpg", (3, 32, 32)) - full).mean() < 1


def test_many_images_of_mixed_size_keep_their_order(tmp_path):
    paths = [tmp_path / f"{shade}.png" for shade in range(100)]
    for shade, path in enumerate(paths):
        Image.new("L", (1 + shade, 101 - shade), shade).save(path)
    images = read_images(paths, (1, 4, 6))
    assert (images.shape, images.dtype) == ((100, 1, 4, 6), np.uint8)
    assert images[:, 0, 0, 0].tolist() == list(range(100))
    assert read_images([], SHAPE).shape == (0, *SHAPE)


def png_claiming(side):
    content = encoded("PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


BAD = {
    "empty": (b"", "corrupt or not an image"),
    "page": (b"<html>", "corrupt or not an image"),
    "heic": (b"\0\0\0\x18ftypheic" + bytes(40), "corrupt"),
    "flipped": (encoded("PNG")[:-30] + b"??" + encoded("PNG")[-28:], "corrupt"),
    "large": (png_claiming(11_000), "120 megapixels"),
    "huge": (png_claiming(100_000), "120 megapixels"),
    **{kind: (encoded(kind)[:-200], "corrupt") for kind in ("JPEG", "PNG", "WEBP", "GIF", "TIFF")},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, case):
    content, cause = BAD[case]
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=rf"bad\.jpg .*{cause}"):
        read_image(tmp_path / "bad.jpg", SHAPE)


def test_values_with_no_known_white_are_refused(tmp_path):
    with pytest.raises(InputError, match="outside 0 to 1"):
        saved(tmp_path / "a.tif", Image.fromarray(GREY.astype(np.float32)))


def pixels_of(tmp_path, content):
    (tmp_path / "image").write_bytes(content)
    return read_image(tmp_path / "image", (3, 96, 128))


@pytest.mark.parametrize("profile", ["sRGB", "LAB", None])
def test_cmyk_ignores_a_profile_that_is_not_of_inks(tmp_path, profile):
    icc = ImageCms.ImageCmsProfile(ImageCms.createProfile(profile)).tobytes() if profile else b"?"
    image = Image.new("RGB", (16, 16), (200, 40, 90)).convert("CMYK")
    assert np.allclose(saved(tmp_path / "a.jpg", image, icc_profile=icc), (200, 40, 90), atol=3)


JPEGS = [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"optimize": True}]


@pytest.mark.parametrize("options", JPEGS)
@pytest.mark.parametrize("ending", [b"", bytes(5), b"video\xff\x8a" * 20_000], ids=len)
def test_a_jpeg_with_all_its_pixels_needs_no_end_marker(tmp_path, options, ending):
    content = encoded("JPEG", **options)
    assert np.array_equal(pixels_of(tmp_path, content[:-2] + ending), pixels_of(tmp_path, content))


@pytest.mark.parametrize("options", JPEGS)
def test_a_jpeg_that_lacks_pixels_is_never_mended(tmp_path, options):
    content = encoded("JPEG", **options)
    markers = [at for at in range(len(content) - 2) if content[at] == 255 and content[at + 1]]
    for end in [*markers, *range(1, len(content) - 40, 211)]:
        with pytest.raises(InputError, match="corrupt"):
            pixels_of(tmp_path, content[:end])


def test_a_png_is_read_whatever_ails_its_metadata(tmp_path):
    note, vast = PngImagePlugin.PngInfo(), PngImagePlugin.PngInfo()
    note.add_text("Comment", "abcd")
    vast.add_text("XMP", " " * 2**21, zip=True)
    clean = pixels_of(tmp_path, encoded("PNG"))
    edited = encoded("PNG", pnginfo=note).replace(b"abcd", b"dcba")
    for content in (edited, encoded("PNG", pnginfo=vast), encoded("PNG")[:-12]):
        assert np.array_equal(pixels_of(tmp_path, content), clean)


def test_heic_is_upright_and_registers_nothing_with_pillow():
    """Red beside blue, stored with a quarter turn."""
    pixels = np.asarray(decoded(Path(__file__).with_name("turned.heic")))
    assert pixels.shape == (64, 32, 3)
    assert np.allclose(pixels[[8, 56], 16], [(200, 30, 30), (30, 30, 200)], atol=12)
    assert "HEIF" not in Image.OPEN


def test_an_icon_is_an_image(tmp_path):
    assert (saved(tmp_path / "a.ico", Image.new("RGB", (32, 32), (7, 8, 9))) == (7, 8, 9)).all()


@pytest.mark.parametrize("interpolation", ["bicubic", "bilinear", "nearest", "lanczos"])
@pytest.mark.parametrize("size", [(333, 250), (171, 402), (20, 20), (45, 11)])
def test_resize_and_crop_are_torchvision_s(tmp_path, size, interpolation):
    Image.fromarray(RGB).resize(size).save(path := tmp_path / "a.jpg")
    mode = transforms.InterpolationMode(interpolation)
    for resize, crop in [(20, (16, 16)), (21, (16, 24)), ((19, 30), (16, 25)), (13, (16, 20))]:
        how = Preparation((3, *crop), resize, interpolation)
        with Image.open(path) as image:
            theirs = transforms.CenterCrop(crop)(transforms.Resize(resize, mode)(image))
        ours = fitted(decoded(path, draft_side(how)), how, path)
        assert np.array_equal(ours.transpose(1, 2, 0), theirs)


def test_a_thin_image_cannot_be_resized_into_a_vast_one():
    with pytest.raises(InputError, match="strip is too long and thin"):
        fitted(Image.new("L", (50_000, 1)), Preparation((3, 224, 224), 256), "strip")


def test_reading_leaves_the_warning_filters_alone(tmp_path):
    before = list(warnings.filters)
    pixels_of(tmp_path, encoded("PNG"))
    assert warnings.filters == before


@pytest.mark.parametrize("intervals", range(2, 10))
def test_a_jpeg_cut_at_its_last_restart_marker_is_refused(tmp_path, intervals):
    image = Image.fromarray(np.tile(RGB[:8], (intervals, 1, 1))).convert("L")
    image.save(buffer := io.BytesIO(), "JPEG", restart_marker_rows=1)
    content = buffer.getvalue()
    with pytest.raises(InputError, match="corrupt"):
        pixels_of(tmp_path, content[: content.rindex(bytes([0xFF, 0xD0 + intervals - 2]))])
