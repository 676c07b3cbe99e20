# SPDX-License-Identifier: MIT
"""An LSTM keeps its state from run to run. `npu run` resets it, so this uses the C API."""

import ctypes
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p

import numpy as np
from harness import BIN
from public_models import model_path
from reference import interpreter, random_sample


class Binding(ctypes.Structure):
    _fields_ = [("buffer", c_void_p), ("offset", c_uint64)]


class Job(ctypes.Structure):
    _fields_ = [
        ("struct_size", c_uint32),
        ("binding_count", c_uint32),
        ("bindings", ctypes.POINTER(Binding)),
        ("wait_fences", c_void_p),
        ("wait_count", c_size_t),
    ]


def test_lstm_state_lasts_until_it_is_reset():
    library = ctypes.CDLL(str(BIN.parent / "lib/libnpu-umd.so.1"))

    def make(function, *arguments):
        result = c_void_p()
        assert getattr(library, function)(*arguments, byref(result)) == 0
        return result

    path = model_path("keras_lstm_mnist_ptq")
    device = make("npu_device_open", b"sim")
    program = make("npu_program_load_file", bytes(path), device, None)
    executable = make("npu_executable_create", device, program)
    queue = make("npu_queue_create", device, 0)
    buffers = [make("npu_buffer_create", device, c_uint64(size), 0) for size in (28 * 28, 10)]
    picture, scores = (make("npu_buffer_map", buffer) for buffer in buffers)
    job = Job(ctypes.sizeof(Job), 2, (Binding * 2)(*[Binding(buffer) for buffer in buffers]))

    (sample,) = random_sample(path.read_bytes(), seed=1)
    sample //= 16
    ctypes.memmove(picture, sample.tobytes(), sample.nbytes)
    reference = interpreter(path.read_bytes())
    results = []
    for reset in (False, False, False, True):
        if reset:
            reference.reset_all_variables()
            assert library.npu_executable_reset_state(executable) == 0
        reference.set_tensor(reference.get_input_details()[0]["index"], sample)
        reference.invoke()
        assert library.npu_executable_run(executable, queue, byref(job), None) == 0
        assert library.npu_queue_finish(queue) == 0
        results.append(ctypes.string_at(scores, 10))
        expected = reference.get_tensor(reference.get_output_details()[0]["index"])
        np.testing.assert_array_equal(np.frombuffer(results[-1], np.uint8), expected.ravel())
    assert results[0] == results[3] != results[1]
