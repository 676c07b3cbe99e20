# SPDX-License-Identifier: MIT
"""Arrays of another type than the input's, and archives of arrays."""

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, npu, run_on, save, write_model


@pytest.mark.parametrize(
    ("values", "stored", "dtype"),
    [
        ([0.1, -1e38, 1e-50, np.inf, np.nan], "f8", "f4"),
        ([0.1, 65519, -1e-7, -np.inf, np.nan, 1 + 2**-11 + 2**-40], ">f8", "f2"),
        ([-(2**31), 2**31 - 1], "i8", "i4"),
        ([0, 255], "i8", "u1"),
        ([-128, 127], "f8", "i1"),
        ([2**24, -3], "i8", "f4"),
        ([2**63 - 1, 1], "u8", "i8"),
        ([0, 1], "i8", "?"),
    ],
)
def test_values_that_fit_are_converted_as_numpy_does(tmp_path, values, stored, dtype):
    array = np.array(values, stored)
    model = write_model(tmp_path / "m.tflite", dtype, array.shape)
    result = run_on(model, save(tmp_path / "x.npy", array))
    np.testing.assert_array_equal(result, array.astype(dtype), strict=True)


@pytest.mark.parametrize(
    ("value", "stored", "dtype"),
    [
        (1e39, "f8", "f4"),
        (65520, "f8", "f2"),
        (2**31, "i8", "i4"),
        (-1, "i8", "u1"),
        (0.5, "f8", "i4"),
        (np.nan, "f8", "u1"),
        (2**53 + 1, "i8", "f4"),
        (2**63, "u8", "i8"),
        (2, "i8", "?"),
    ],
)
def test_a_value_that_does_not_fit_is_named(tmp_path, value, stored, dtype):
    model = write_model(tmp_path / "m.tflite", dtype, (2,))
    path = save(tmp_path / "x.npy", np.array([0, value], stored))
    assert_refused(execute(NPU, "run", model, "-i", path), f"value {value} does not fit")


def test_floats_for_a_quantized_input_are_taken_only_if_they_must_be_its_integers(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.int8, (2,), scale=1 / 255, zero_point=-128)
    assert run_on(model, save(tmp_path / "x.npy", [-100.0, 7.0])).tolist() == [-100, 7]
    assert_refused(execute(NPU, "run", model, "-i", save(tmp_path / "x.npy", [0.0, 1.0])), "round(")


def test_bytes_for_a_picture_of_floats_are_not_passed_on_unscaled(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (2, 2, 2, 3))
    path = save(tmp_path / "x.npy", np.full((2, 2, 2, 3), 255, np.uint8))
    assert_refused(execute(NPU, "run", model, "-i", path), "--pixels")
    assert (run_on(model, path, "--pixels") == 1).all()
    assert (run_on(model, save(path, np.zeros((2, 2, 3), np.int64)), "--pixels") == -1).all()


@pytest.mark.parametrize(
    ("write", "arrays", "suffix"),
    [
        (np.savez, {"arr_0": [1, 2]}, ""),
        (np.savez_compressed, {"a": [0, 0], "in0": [1, 2]}, ""),
        (np.savez, {"x": [1, 2], "y": [0], "names": ["a", "b"]}, ""),
        (np.savez, {"in0": [0, 0], "b": [1, 2]}, ":b"),
    ],
    ids=["only", "by-name", "by-shape", "chosen"],
)
def test_an_archive_gives_the_array_that_is_meant(tmp_path, write, arrays, suffix):
    write(tmp_path / "x.npz", **arrays)
    model = write_model(tmp_path / "m.tflite", np.int32, (2,))
    assert run_on(model, f"{tmp_path}/x.npz{suffix}").tolist() == [1, 2]


def test_one_archive_serves_several_inputs_by_name(tmp_path):
    np.savez(tmp_path / "x.npz", in1=[3, 4], in0=[1, 2])
    model = write_model(tmp_path / "m.tflite", np.int32, (2,), count=2)
    npu("run", model, "-i", tmp_path / "x.npz", "-o", tmp_path)
    assert [np.load(tmp_path / f"output_{n}.npy").tolist() for n in (0, 1)] == [[1, 2], [3, 4]]


def test_an_archive_that_is_ambiguous_or_damaged_is_refused(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.uint8, (4,))
    path = tmp_path / "x.npz"
    np.savez(path, a=np.frombuffer(b"good", np.uint8), b=np.zeros(4))
    assert_refused(execute(NPU, "run", model, "-i", path), "'a', 'b'", "x.npz:NAME")
    assert_refused(execute(NPU, "run", model, "-i", f"{path}:c"), "no array 'c'")
    path.write_bytes(path.read_bytes().replace(b"good", b"gold"))
    assert_refused(execute(NPU, "run", model, "-i", path), "damaged")
    path.write_bytes(path.read_bytes()[:200])
    assert_refused(execute(NPU, "run", model, "-i", path), "truncated")
