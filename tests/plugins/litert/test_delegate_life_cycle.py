# SPDX-License-Identifier: MIT
"""The delegate's options, its failures, and many interpreters."""

import ctypes
import gc
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.interpreter import load_delegate
from delegation import assert_all_match, check_case, delegated, invoke, on_the_cpu
from places import corpus
from public_models import model_path, public_case
from reference import interpreter, random_sample
from tflite_builder import ModelBuilder

from npu_stack import library_path, litert

LIBRARY = str(library_path("libnpu-litert.so"))
# These need no corpus.
SMALL = ["mb-025", "mb-027", "mb-002", "mobiledet-100"]


def test_verbose_lists_tensors_operators_and_times(verbose, capfd):
    case = public_case("mb-000")
    check_case(case, verbose)
    log = capfd.readouterr().err
    for details in interpreter(case.content).get_tensor_details():
        shape, dtype = details["shape"].tolist(), np.dtype(details["dtype"])
        assert f"tensor {details['index']} '{details['name']}': {dtype} {shape}" in log
    assert re.search(r"operator 0 CONV_2D \[\d+, \d+, \d+\] -> \[\d+\]: NPU, partition 0\n", log)
    assert "1 of 1 operators in 1 partition on sim" in log
    assert re.search(r"partition 0 compiled for \[1, 224, 224, 3\] in [\d.]+ ms", log)
    assert re.search(rf"invoked in [\d.]+ ms; in all: jobs 1, MACs {112 * 112 * 32 * 27},", log)


def test_the_delegate_is_silent_by_default(capfd):
    check_case(public_case(SMALL[0]), load_delegate(LIBRARY))
    assert "npu" not in capfd.readouterr().err


@pytest.mark.parametrize("by_environment", [False, True])
def test_strict_mode_names_what_would_run_on_the_cpu(by_environment, monkeypatch):
    monkeypatch.setenv("NPU_STRICT", "1" if by_environment else "0")
    delegate = load_delegate(LIBRARY, {} if by_environment else {"strict": "true"})
    b = ModelBuilder()
    x = b.operator("NEG", [b.input("f", [4])], [b.tensor("f", [4])])
    content = b.build([b.operator("MATRIX_DIAG", [on_the_cpu(b, x)], [b.tensor("f", [4, 4])])])
    with pytest.raises(RuntimeError, match=r"(?s)strict mode.*operator 1 FAKE_QUANT.*MATRIX_DIAG"):
        delegated(content, delegate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colour": "red"}, "unknown option 'colour'; the options are device, strict, verbose"),
        ({"fp16_outputs": "on"}, "unknown option"),
        ({"strict": "perhaps"}, "strict is 'perhaps'"),
        ({"conv_weights": 3}, "bad weight format '3'"),
        ({"device": "sim:sram=1"}, "sram"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        load_delegate(LIBRARY, options)


def test_compiler_options_apply():
    content = model_path("mlperf_tiny_ic_resnet8_float").read_bytes()
    pixels = np.fromfile(corpus("datasets/cifar10_test_300x32x32x3_u8.bin"), np.uint8, 32 * 32 * 3)
    label = corpus("datasets/cifar10_test_300_labels_u8.bin").read_bytes()[0]
    used = []
    for options in ({}, {"conv_weights": 8}):
        delegate = litert.delegate(**options)
        model = delegated(content, delegate)
        assert invoke(model, [np.float32(pixels).reshape(1, 32, 32, 3)])[0].argmax() == label
        used.append(litert.counters(delegate).memory_used)
    assert used[1] < 0.5 * used[0]


def test_another_process_finds_the_program_in_the_cache(tmp_path):
    script = f"""
from ai_edge_litert.interpreter import Interpreter, load_delegate
model = Interpreter("{model_path(SMALL[0])}", experimental_delegates=[load_delegate("{LIBRARY}")])
model.allocate_tensors()
"""
    environment = os.environ | {"NPU_CACHE": str(tmp_path), "NPU_LOG": "debug"}
    for outcome in ("miss", "hit"):
        done = subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert re.findall(r"cache (hit|miss)", done.stderr) == [outcome]


@pytest.mark.parametrize("fault", ["dma-error", "firmware-trap", "stuck-job"])
def test_a_fault_raises_and_the_next_run_works(fault):
    case = public_case("mb-002")
    delegate = litert.delegate(device=f"sim:fault={fault}@2")
    model = delegated(case.content, delegate)
    assert_all_match(invoke(model, case.samples[0]), case.expected[0], "before")
    with pytest.raises(RuntimeError, match="npu: the job"):
        invoke(model, case.samples[0])
    macs = litert.counters(delegate).macs
    assert_all_match(invoke(model, case.samples[-1]), case.expected[-1], "after")
    assert litert.counters(delegate).macs > macs


def test_a_fault_leaves_an_lstms_state_as_it_was():
    content = model_path("keras_lstm_mnist_ptq").read_bytes()
    sample = [values // 16 for values in random_sample(content, seed=1)]
    ours = delegated(content, litert.delegate(device="sim:fault=unknown-status@2"))
    reference = interpreter(content)
    assert_all_match(invoke(ours, sample), invoke(reference, sample), "before")
    with pytest.raises(RuntimeError):
        invoke(ours, sample)
    assert_all_match(invoke(ours, sample), invoke(reference, sample), "after")


class HeapInfo(ctypes.Structure):
    _fields_ = [("words", ctypes.c_size_t * 10)]


def resources():
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    heap = mallinfo2().words
    with open("/proc/self/maps") as maps:
        shared = sum(line.split()[1].endswith("s") for line in maps)
    handles = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    return [*handles, shared], heap[4] + heap[7]


@pytest.mark.parametrize("share", [False, True])
def test_a_hundred_interpreters_leak_nothing(share):
    case = public_case(SMALL[0])
    shared = litert.delegate(strict=True)

    def cycle(count):
        for _ in range(count):
            check_case(case, shared if share else litert.delegate(strict=True))
        return litert.counters(shared).memory_used, *resources()

    *handles, heap = cycle(10)
    # The smallest allocation, lost each time, would make 3,200 bytes in every hundred. The caches
    # of Python and malloc grow by more than that now and then, until they are full.
    for _ in range(8):
        before = heap
        *handles_after, heap = cycle(100)
        assert handles_after == handles
        if heap - before < 3200:
            break
    assert heap - before < 3200


def test_an_interpreter_outlives_its_delegate():
    case = public_case(SMALL[0])
    model = delegated(case.content, litert.delegate())
    model._delegates = None
    assert_all_match(invoke(model, case.samples[0]), case.expected[0], case.name)


@pytest.mark.parametrize("share", [False, True])
def test_threads_run_models_at_once(share):
    cases = [public_case(name) for name in SMALL]
    first = litert.delegate(strict=True)
    delegates = [first] + [first if share else litert.delegate(strict=True) for _ in cases[1:]]

    def work(case, delegate):
        model = delegated(case.content, delegate)
        for _ in range(25):
            assert_all_match(invoke(model, case.samples[0]), case.expected[0], case.name)

    with ThreadPoolExecutor(len(cases)) as pool:
        list(pool.map(work, cases, delegates))
    assert sum(litert.counters(each).jobs for each in set(delegates)) == 25 * len(cases)


def test_a_forked_child_gets_an_error_and_can_load_its_own_delegate():
    case = public_case(SMALL[0])
    model = delegated(case.content, litert.delegate())
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(RuntimeError, match="does not survive fork"):
                invoke(model, case.samples[0])
            del model
            check_case(case, litert.delegate())
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
