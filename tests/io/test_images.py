import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from keras_radar.errors import DataError
from keras_radar.io import read_image
from tests.made_up_files import write_image

RAMP = np.arange(240).reshape(15, 16)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.bmp", RAMP.astype(np.uint8)),
        ("a.png", (RAMP * 270).astype(np.uint16)),
        ("a.tif", (RAMP * 270).astype(np.uint16)),
        ("a.TIFF", (RAMP * 1e-6).astype(np.float32)),
    ],
)
def test_every_depth_keeps_its_values(tmp_path, name, pixels):
    np.testing.assert_array_equal(read_image(write_image(tmp_path / name, pixels)), pixels)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_grey_saved_in_another_mode_is_unchanged(tmp_path, mode):
    Image.fromarray(RAMP.astype(np.uint8)).convert(mode).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), RAMP)


@pytest.mark.parametrize("kept", [0, 10, -20])
def test_a_truncated_image_is_named(tmp_path, kept):
    path = write_image(tmp_path / "a.jpg", RAMP.astype(np.uint8))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match=r"a\.jpg"):
        read_image(path)


def test_scenes_and_stacks_are_refused(tmp_path):
    with pytest.raises(DataError, match="2 x 5000 pixels"):
        read_image(write_image(tmp_path / "a.png", np.zeros((2, 5000), np.uint8)))
    page = Image.new("L", (8, 8))
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page])
    with pytest.raises(DataError, match="several pages"):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("kind", [">f4", "<f8", ">u2", "<i2", "<u4", "<c8", "<f2"])
@pytest.mark.parametrize(
    "settings", [{}, {"compression": "zlib"}, {"compression": "lzw", "tile": (16, 16)}]
)
def test_a_tiff_of_any_sample_type_keeps_its_values(tmp_path, kind, settings):
    pixels = (RAMP * (3 + 4j if "c" in kind else 7)).astype(kind)
    tifffile.imwrite(tmp_path / "a.tif", pixels, byteorder=kind[0], **settings)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), pixels)


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("layout", ["contig", "separate"])
def test_bands_come_last_and_overviews_are_passed_over(tmp_path, count, layout):
    bands = np.random.default_rng(0).random((20, 24, count), np.float32)
    settings = {"photometric": "minisblack", "planarconfig": layout, "metadata": None}
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for level, pixels in enumerate([bands, bands[::2, ::2]]):
            stored = pixels if layout == "contig" else np.moveaxis(pixels, -1, 0)
            file.write(stored, subfiletype=level, **settings)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), bands)


@pytest.mark.parametrize(
    ("name", "count"), [("a.tif", 3), ("a.png", 2), ("a.png", 3), ("a.png", 4)]
)
def test_sixteen_bit_grey_saved_as_colour_keeps_its_low_byte(tmp_path, name, count):
    grey = (RAMP * 7).astype(np.uint16)
    imagecodecs.imwrite(tmp_path / name, np.dstack([grey] * count))
    np.testing.assert_array_equal(read_image(tmp_path / name), grey)


def test_a_tiff_with_a_palette_gives_its_grey_levels(tmp_path):
    image = Image.fromarray(RAMP.astype(np.uint8))
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(tmp_path / "a.tif")
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), 255 - RAMP)
