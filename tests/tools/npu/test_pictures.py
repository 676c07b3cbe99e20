# SPDX-License-Identifier: MIT
"""Each format of picture gives Pillow's pixels, and a damaged file is refused."""

import struct
import zlib

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, npu_json, run_on, write_model
from PIL import Image, ImageOps

NOISE = np.random.default_rng(0).integers(0, 256, (21, 30, 4), np.uint8)
SECOND_FRAME = {"save_all": True, "append_images": [Image.new("RGB", (30, 21), "red")]}


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "m.tflite", np.uint8, (1, 21, 30, 3))


def picture_in(mode):
    if mode in ("RGBA", "CMYK"):
        return Image.frombytes(mode, (30, 21), NOISE.tobytes())
    return Image.fromarray(NOISE[..., :3]).convert(mode)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("p.webp", "RGB", {}),
        ("p.webp", "RGBA", {}),
        ("p.webp", "RGBA", {"lossless": True, "exact": True}),
        ("p.webp", "RGB", SECOND_FRAME),
        ("p.jpg", "CMYK", {}),
        ("p.gif", "P", {}),
        ("p.gif", "L", {"interlace": False}),
        ("p.gif", "P", {"transparency": 46, "comment": "hello"}),
        ("p.gif", "RGB", SECOND_FRAME),
        ("p.png", "P", {"transparency": 46}),
        ("p.ppm", "RGB", {}),
        ("p.pgm", "L", {}),
    ],
)
def test_a_format_decodes_as_in_pillow(tmp_path, model, name, mode, options):
    picture_in(mode).save(tmp_path / name, **options)
    expected = Image.open(tmp_path / name).convert("RGB")
    np.testing.assert_array_equal(run_on(model, tmp_path / name)[0], expected)


def write_pnm(path, magic, top, values):
    body = values.astype(">u2" if top > 255 else "u1").tobytes()
    if magic in ("P2", "P3"):
        body = " ".join(map(str, values.ravel())).encode() + b"\n"
    path.write_bytes(f"{magic}\n# made here\n30 21\n{top}\n".encode() + body)


@pytest.mark.parametrize(("magic", "top"), [("P3", 255), ("P3", 15), ("P6", 63), ("P6", 1023)])
def test_a_ppm_file_of_any_depth_spans_the_pixels_range(tmp_path, model, magic, top):
    values = np.random.default_rng(0).integers(0, top + 1, (21, 30, 3))
    write_pnm(tmp_path / "p.ppm", magic, top, values)
    np.testing.assert_array_equal(run_on(model, tmp_path / "p.ppm")[0], np.rint(values / top * 255))


@pytest.mark.parametrize(("magic", "top"), [("P2", 1023), ("P5", 63), ("P5", 1023), ("P5", 65535)])
def test_a_pgm_file_of_any_depth_spans_the_pixels_range(tmp_path, model, magic, top):
    values = np.random.default_rng(0).integers(0, top + 1, (21, 30, 1))
    write_pnm(tmp_path / "p.pgm", magic, top, values)
    expected = np.rint(values / top * 255).repeat(3, axis=2)
    np.testing.assert_array_equal(run_on(model, tmp_path / "p.pgm")[0], expected)


@pytest.mark.parametrize("name", ["p.png", "p.webp"])
def test_exif_turns_other_formats_upright_too(tmp_path, model, name):
    exif = Image.Exif()
    exif[0x112] = 6
    picture_in("RGB").transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / name))
    np.testing.assert_array_equal(run_on(model, tmp_path / name)[0], expected)


def test_a_png_file_with_any_bit_flipped_is_refused(tmp_path, model):
    picture_in("RGB").save(tmp_path / "good.png", dpi=(72, 72))
    good = (tmp_path / "good.png").read_bytes()
    (tmp_path / "bad").mkdir()
    places = [*range(8, 70), *range(70, len(good), 37)]
    for at in places:
        (tmp_path / f"bad/{at}.png").write_bytes(good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :])
    result = execute(NPU, "run", model, "-i", tmp_path / "bad")
    assert (result.returncode, result.stderr.count("PNG file is damaged")) == (1, len(places))


@pytest.mark.parametrize("apart", [0, 4], ids=["one-chunk", "checksum-apart"])
def test_a_png_file_whose_pixels_fail_their_own_checksum_is_refused(tmp_path, model, apart):
    def chunk(kind, data):
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    stream = bytearray(zlib.compress(bytes(21 * 31), 0))
    stream[20] ^= 1
    cut = len(stream) - apart
    chunks = [chunk(b"IDAT", bytes(part)) for part in (stream[:cut], stream[cut:]) if part]
    header = chunk(b"IHDR", struct.pack(">II5B", 30, 21, 8, 0, 0, 0, 0))
    content = b"".join([b"\x89PNG\r\n\x1a\n", header, *chunks, chunk(b"IEND", b"")])
    (tmp_path / "p.png").write_bytes(content)
    assert_refused(execute(NPU, "run", model, "-i", tmp_path / "p.png"), "damaged")


@pytest.mark.parametrize("planar", [False, True])
def test_one_picture_fills_a_batch(tmp_path, planar):
    expected = NOISE[..., :3].transpose(2, 0, 1) if planar else NOISE[..., :3]
    model = write_model(tmp_path / "m.tflite", np.uint8, (4, *expected.shape))
    picture_in("RGB").save(tmp_path / "p.png")
    np.testing.assert_array_equal(run_on(model, tmp_path / "p.png"), [expected] * 4)
    assert "batch of 4" in execute(NPU, "run", model, "-i", tmp_path / "p.png").stderr


def test_a_batch_of_one_picture_is_shown_as_that_pictures_classes(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.uint8, (2, 1, 1, 3))
    Image.new("RGB", (5, 5), (1, 9, 4)).save(tmp_path / "p.png")
    (tmp_path / "names").write_text("red\ngreen\nblue\n")
    (output,) = npu_json("run", model, "-i", tmp_path / "p.png", "-l", tmp_path / "names")[
        "outputs"
    ]
    assert [entry["label"] for entry in output["top"]] == ["green", "blue", "red"]
