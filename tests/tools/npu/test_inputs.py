# SPDX-License-Identifier: MIT
"""What `npu run` makes of input files. The models copy their inputs, so the outputs show it."""

import json

import numpy as np
import pytest
from cli_support import NPU, execute, npu, npu_json, run_on, save, write_model
from PIL import Image, ImageOps

BILINEAR = Image.Resampling.BILINEAR


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


@pytest.fixture
def model(tmp_path):
    return lambda *arguments, **options: write_model(tmp_path / "m.tflite", *arguments, **options)


@pytest.mark.parametrize(
    "size",
    [(517, 606), (32, 24), (7, 5), (1, 1), (33, 24), (2000, 3), (42, 44), (42, 45), (3, 900)],
)
def test_resizing_equals_pillows_bilinear(tmp_path, model, size):
    picture = Image.fromarray(noise(size[1], size[0], 3))
    picture.save(tmp_path / "p.png")
    result = run_on(model(np.uint8, (1, 24, 32, 3)), tmp_path / "p.png")
    np.testing.assert_array_equal(result[0], picture.resize((32, 24), BILINEAR))


@pytest.mark.parametrize("channels", ["RGB", "L"])
@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *(("p.png", mode, {}) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("p.bmp", mode, {}) for mode in ("RGB", "RGBA", "L", "P", "1")),
        ("p.jpg", "RGB", {}),
        ("p.jpg", "L", {}),
        ("p.JPEG", "RGB", {"progressive": True, "subsampling": 0}),
        ("really-a-png.jpg", "RGB", {"format": "PNG"}),
    ],
)
def test_pictures_decode_as_in_pillow(tmp_path, model, name, mode, options, channels):
    Image.fromarray(noise(21, 30, 4)).convert("RGB" if mode == "P" else mode).convert(mode).save(
        tmp_path / name, **options
    )
    expected = Image.open(tmp_path / name).convert(channels).resize((12, 10), BILINEAR)
    result = run_on(model(np.uint8, (1, 10, 12, len(channels))), tmp_path / name)
    np.testing.assert_array_equal(result.squeeze(), expected)


def test_a_16_bit_png_keeps_its_high_bytes(tmp_path, model):
    high = noise(4, 5, dtype=np.uint16)
    Image.fromarray(high * 257).save(tmp_path / "p.png")
    result = run_on(model(np.uint8, (1, 4, 5, 1)), tmp_path / "p.png")
    np.testing.assert_array_equal(result.squeeze(), high)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_is_turned_upright(tmp_path, model, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x112] = orientation
    Image.fromarray(noise(16, 24, 3)).save(tmp_path / "p.jpg", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "p.jpg")).resize((10, 8), BILINEAR)
    result = run_on(model(np.uint8, (1, 8, 10, 3)), tmp_path / "p.jpg")
    np.testing.assert_array_equal(result[0], expected)


@pytest.mark.parametrize(
    ("dtype", "quantization", "options", "expected"),
    [
        (np.uint8, {"scale": 1 / 128, "zero_point": 128}, [], lambda p: p),
        (np.int8, {"scale": 1 / 255, "zero_point": -128}, [], lambda p: p - 128),
        (np.float32, {}, [], lambda p: (p - 127.5) / 127.5),
        (np.float16, {}, [], lambda p: (p - 127.5) / 127.5),
        (np.int16, {"scale": 1 / 128}, [], lambda p: p * 128),
        (np.int16, {"scale": 2**-14}, [], lambda p: np.round((p / 127.5 - 1) * 2**14)),
        (np.float32, {}, ["--std", "255"], lambda p: p / 255),
        (np.float32, {}, ["--mean", "1,2,3", "--std", "4"], lambda p: (p - [1, 2, 3]) / 4),
        (
            np.int8,
            {"scale": 0.25, "zero_point": 5},
            ["--mean", "100", "--std", "2"],
            lambda p: np.clip((p - 100) * 2 + 5, -128, 127),
        ),
    ],
)
def test_pixels_are_scaled_for_the_input(tmp_path, model, dtype, quantization, options, expected):
    pixels = (np.arange(16 * 16 * 3) % 256).reshape(16, 16, 3)
    Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / "p.png")
    path = model(dtype, (1, 16, 16, 3), **quantization)
    result = run_on(path, tmp_path / "p.png", *options)
    np.testing.assert_array_equal(result[0], expected(pixels).astype(dtype), strict=True)


def test_a_picture_fills_an_input_whose_channels_come_first(tmp_path, model):
    Image.fromarray(noise(4, 5, 3)).save(tmp_path / "p.png")
    result = run_on(model(np.uint8, (1, 3, 4, 5)), tmp_path / "p.png")
    np.testing.assert_array_equal(result[0], noise(4, 5, 3).transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4"])
@pytest.mark.parametrize(("order", "byte_order"), [("C", "<"), ("F", ">")])
def test_npy_files_keep_their_values(tmp_path, model, dtype, order, byte_order):
    array = (noise(2, 3, 4) % (2 if dtype == "?" else 100)).astype(dtype)
    path = save(tmp_path / "x.npy", array.astype(byte_order + dtype, order=order))
    np.testing.assert_array_equal(run_on(model(dtype, (2, 3, 4)), path), array, strict=True)


@pytest.mark.parametrize("shape", [(3, 4), (12,), (1, 3, 4, 1)])
def test_an_npy_file_may_lack_the_batch_or_be_flat(tmp_path, model, shape):
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, noise(12).reshape(shape), version=(2, 0))
    result = run_on(model(np.uint8, (1, 3, 4)), tmp_path / "x.npy")
    np.testing.assert_array_equal(result, noise(12).reshape(1, 3, 4))


def test_raw_bytes_are_raw_even_if_they_begin_like_a_picture(tmp_path, model):
    (tmp_path / "x.bin").write_bytes(b"BM34")
    assert run_on(model(np.uint8, (4,)), tmp_path / "x.bin").tobytes() == b"BM34"


def test_a_folder_gives_a_result_for_each_sample(tmp_path, model):
    (samples := tmp_path / "my samples").mkdir()
    save(samples / "b.npy", noise(4, seed=1))
    save(samples / "twin.npy", noise(4, seed=2))
    (samples / "twin.bin").write_bytes(noise(4, seed=3).tobytes())
    (samples / "a.b.BIN").write_bytes(noise(4, seed=4).tobytes())
    (samples / "Thumbs.db").touch()
    (samples / "._b.npy").touch()
    report = npu_json("run", model(np.uint8, (4,)), "-i", samples, "--output", tmp_path / "out")
    seeds = {"a.b": 4, "b": 1, "twin.bin": 3, "twin.npy": 2}
    assert [sample["name"] for sample in report["samples"]] == list(seeds)
    assert report["counters"]["jobs"] == 4
    for name, seed in seeds.items():
        result = np.load(tmp_path / "out" / name / "output_0.npy")
        np.testing.assert_array_equal(result, noise(4, seed=seed))


def test_a_bad_sample_is_reported_and_the_rest_still_run(tmp_path, model):
    (samples := tmp_path / "samples").mkdir()
    for name, size in {"a": 4, "b": 5, "c": 4, "d": 4}.items():
        save(samples / f"{name}.npy", noise(size))
    result = execute(
        NPU, "run", model(np.uint8, (4,)), "-i", samples, "--json", NPU_SIM="fault=dma-error@2"
    )
    assert result.returncode == 1
    assert "b.npy: it has the shape [5]" in result.stderr
    assert "c: the job failed" in result.stderr
    failed = ["error" in sample for sample in json.loads(result.stdout)["samples"]]
    assert failed == [False, True, True, False]


def test_folders_for_several_inputs_are_paired_by_name(tmp_path, model):
    for index, folder in enumerate(("left", "right")):
        (tmp_path / folder).mkdir()
        for sample in range(2):
            save(tmp_path / folder / f"{sample}.npy", np.int32([index, sample]))
    shared = save(tmp_path / "shared.npy", np.int32([7, 7]))
    inputs = ["-i", tmp_path / "left", "-i", shared, "-i", tmp_path / "right"]
    npu("run", *inputs, model(np.int32, (2,), count=3), "--output", tmp_path / "out")
    results = [np.load(tmp_path / f"out/1/output_{n}.npy").tolist() for n in range(3)]
    assert results == [[0, 1], [7, 7], [1, 1]]
