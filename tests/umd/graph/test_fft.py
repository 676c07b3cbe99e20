# SPDX-License-Identifier: MIT
"""Fourier transforms against NumPy's, of each kind of length."""

import numpy as np
import pytest
from every_device import assert_on_every_device, run
from reference import assert_matches

import npu_stack as npu


def signal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, "f")


def expected_of(x, axis=-2, length=None, inverse=0, onesided=0):
    numbers = x @ np.array([1, 1j][: x.shape[-1]])
    transform = [[np.fft.fft, np.fft.rfft], [np.fft.ifft, np.fft.irfft]][inverse][onesided]
    y = transform(numbers, length, axis % x.ndim)
    return np.stack([y] if inverse and onesided else [y.real, y.imag], -1).astype("f")


@pytest.mark.parametrize("length", [*range(1, 19), 61, 67, 134, 400, 1000, 1024, 1025, 1031])
def test_each_kind_of_transform(length):
    for parts, inverse, onesided in [(1, 0, 0), (1, 0, 1), (2, 0, 0), (2, 1, 0), (2, 1, 1)]:
        x = signal(3, length // 2 + 1 if inverse and onesided else length, parts)
        attributes = {"length": length, "inverse": inverse, "onesided": onesided}
        ours = run("fft", [x], attributes, "sim:check=on")
        assert_matches(ours, expected_of(x, **attributes), str(attributes))


@pytest.mark.parametrize("length", [5, 12, 71, 2048])
@pytest.mark.parametrize("attributes", [{"axis": 0}, {"axis": 1, "inverse": 1, "onesided": 1}])
def test_a_signal_is_cut_or_padded_along_any_axis(attributes, length):
    x, attributes = signal(9, 6, 2, 2), attributes | {"length": length}
    assert_matches(run("fft", [x], attributes), expected_of(x, **attributes), "fft")


@pytest.mark.parametrize(
    "shape",
    [(40_000, 3, 2), (150, 512, 1), (7, 1024, 2), (2, 976, 2), (2, 4410, 1), (1, 2003, 2)],
)
def test_a_large_transform(shape):
    x = signal(*shape)
    assert_on_every_device("fft", [x], {}, expected_of(x))


@pytest.mark.parametrize(("length", "device"), [(3 << 19, "sim"), (61**3, "sim:sram=64K")])
def test_a_transform_too_long_for_one_matrix(length, device):
    x = signal(length, 2)
    assert_matches(run("fft", [x], {"inverse": 1}, device), expected_of(x, inverse=1), "fft")


def test_a_nan_stays_in_its_row():
    x = signal(40, 64, 1)
    x[7, 3] = np.nan
    ours = run("fft", [x], {})
    assert np.isnan(ours[7]).any(-1).all()
    assert_matches(np.delete(ours, 7, 0), expected_of(np.delete(x, 7, 0)), "fft")


def test_no_samples_are_padded_and_no_rows_give_none():
    assert run("fft", [signal(2, 0, 1)], {"length": 3}).tolist() == [[[0, 0]] * 3] * 2
    assert run("fft", [signal(0, 2048, 1)], {}).shape == (0, 2048, 2)


@pytest.mark.parametrize(
    ("shape", "attributes", "message"),
    [
        ((4, 3), {}, "neither 1 nor 2"),
        ((4, 2), {"axis": 1}, "real and imaginary"),
        ((4, 2), {"length": 0}, "its length is 0"),
        ((4, 2), {"length": 2**25}, "a length above 2"),
        ((4, 2), {"length": 67 << 15}, "a prime factor above 61"),
    ],
)
def test_what_cannot_be_transformed_is_refused(shape, attributes, message):
    with pytest.raises(npu.Error, match=message):
        run("fft", [signal(*shape)], attributes)


def test_a_magnitude_neither_overflows_nor_vanishes():
    parts = np.float32([0, 1e-44, -1e-30, 1e-15, 3, -4, 2e15, 1e30, 2e38, np.inf, -np.inf, np.nan])
    x = np.stack(np.meshgrid(parts, parts), -1)
    np.testing.assert_allclose(run("magnitude", [x], {}), np.hypot(x[..., 0], x[..., 1]), 3e-7)


def test_many_magnitudes():
    x = signal(70_001, 2)
    assert_on_every_device("magnitude", [x], {}, np.hypot(*x.T))
