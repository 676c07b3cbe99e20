# SPDX-License-Identifier: MIT
"""WAV and FLAC files for a model that takes samples."""

import ctypes

import numpy as np
import pytest
from cli_support import NPU, assert_refused, execute, run_on, write_model, write_wav

PCM = np.int16([0, 256, -256, 32512, -32768, 1024])


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_samples_of_each_width_become_floats(tmp_path, width):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 6))
    result = run_on(model, write_wav(tmp_path / "s.wav", PCM, width))
    np.testing.assert_array_equal(result[0], PCM / 32768)


@pytest.mark.parametrize(
    ("dtype", "scale", "expected"),
    [(np.int16, None, PCM), (np.int16, 2**-15, PCM), (np.int8, 2**-7, PCM // 256)],
)
def test_an_integer_input_gets_its_own_range(tmp_path, dtype, scale, expected):
    model = write_model(tmp_path / "m.tflite", dtype, (1, 6, 1), scale=scale)
    result = run_on(model, write_wav(tmp_path / "s.wav", PCM))
    np.testing.assert_array_equal(result.ravel(), expected)


def test_flac_gives_its_samples_and_is_refused_if_truncated(tmp_path):
    path = tmp_path / "s.flac"
    sndfile = ctypes.CDLL("libsndfile.so.1")
    sndfile.sf_open.restype = ctypes.c_void_p
    write_mode, flac_16_bit = 0x20, 0x170002
    info = np.int32([0, 0, 16000, 1, flac_16_bit, 0, 0, 0])  # SF_INFO
    sound = ctypes.c_void_p(sndfile.sf_open(bytes(path), write_mode, info.ctypes))
    sndfile.sf_write_short(sound, PCM.ctypes, ctypes.c_int64(PCM.size))
    sndfile.sf_close(sound)
    assert path.read_bytes().startswith(b"fLaC")
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 6))
    np.testing.assert_array_equal(run_on(model, path)[0], PCM / 32768)
    path.write_bytes(path.read_bytes()[:-4])
    assert_refused(execute(NPU, "run", model, "-i", path), path, "decode")


def test_stereo_is_mixed_and_a_short_sound_padded_and_both_are_said(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (5,))
    path = write_wav(tmp_path / "s.wav", PCM.reshape(3, 2))
    assert run_on(model, path).tolist() == [*PCM.reshape(3, 2).mean(1) / 32768, 0, 0]
    said = execute(NPU, "run", model, "-i", path).stderr
    assert all(words in said for words in ("16000 Hz", "mean of", "silence"))


@pytest.mark.parametrize("planar", [False, True])
def test_an_input_of_two_channels_gets_both(tmp_path, planar):
    frames = PCM.reshape(3, 2)
    expected = frames.T if planar else frames
    model = write_model(tmp_path / "m.tflite", np.int16, (1, *expected.shape))
    np.testing.assert_array_equal(run_on(model, write_wav(tmp_path / "s.wav", frames))[0], expected)


@pytest.mark.parametrize(
    ("shape", "kept", "word"),
    [
        ((1, 5), 56, "6 samples"),
        ((1, 4, 4), 56, "features"),
        ((6,), 52, "truncated"),
        ((6,), 20, "decode"),
    ],
)
def test_sound_that_does_not_fit_or_is_damaged_is_refused(tmp_path, shape, kept, word):
    model = write_model(tmp_path / "m.tflite", np.float32, shape)
    path = write_wav(tmp_path / "s.wav", PCM)
    path.write_bytes(path.read_bytes()[:kept])
    assert_refused(execute(NPU, "run", model, "-i", path), path, word)


def test_a_flat_quantized_spectrogram_takes_no_sound(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.int8, (1, 1960), scale=0.1, zero_point=-128)
    assert_refused(execute(NPU, "run", model, "-i", write_wav(tmp_path / "s.wav", PCM)), "features")
