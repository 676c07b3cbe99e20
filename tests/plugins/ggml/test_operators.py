# SPDX-License-Identifier: MIT
"""ggml's own test of backends, which compares each operator with the CPU's."""

import csv
import ctypes
import os
import re

import numpy as np
import pytest
from llama_programs import BACKEND, CACHE, ON_NPU, run

# With ggml's numbers for them.
QUANTIZED = {
    "q4_0": 2,
    "q4_1": 3,
    "q5_0": 6,
    "q5_1": 7,
    "q8_0": 8,
    "q2_K": 10,
    "q3_K": 11,
    "q4_K": 12,
    "q5_K": 13,
    "q6_K": 14,
    "iq4_nl": 20,
    "iq4_xs": 23,
    "mxfp4": 39,
}
TYPES = ["f32", "f16", "bf16", *QUANTIZED]

# Patterns for the parameters of the cases that the usual run leaves out, since they take long.
SLOW = [
    r".*(be1=700|[=\[,]\d{4,}[,\]])",
    r"hsk=(?!64,hsv=64,nh=4,nr23=.4,1.,kv=(113|512),nb=(3|75),.*prec=f32)",
    r"hsk=.*,kv=512,nb=(75|3,.*(mask=0|sinks=0|max_bias=0))",
    r".*n_mats=(?!4,n_used=2,.*,n=(1|17),|1,)",
    r".*n_seq_tokens=(\d{3}|[3-9]\d)",
    r".*n_token=129",
]
SAMPLE = f"^(?!{'|'.join(SLOW)})"


def check(*options, env=ON_NPU):
    """The number of cases that passed. The status says that none failed."""
    log = run("test-backend-ops", "-b", "NPU0", *options, env=env).stdout
    passed, claimed = map(int, re.search(r"(\d+)/(\d+) tests passed", log).groups())
    print(f"{passed} cases passed, and {log.count('not supported')} are unsupported")
    assert passed == claimed
    return passed


def test_every_type_is_claimed_for_products_and_rows():
    report = run(
        "test-backend-ops",
        "support",
        "-b",
        "NPU0",
        "-o",
        "MUL_MAT,MUL_MAT_ID,GET_ROWS",
        "--output",
        "csv",
        env=ON_NPU,
    )
    cases = list(csv.DictReader(report.stdout.splitlines()))
    for kind in TYPES:
        product = f"type_a={kind},type_b=f32,"
        for start in (f"{product}m=16,", f"{product}n_mats=4,", f"type={kind},"):
            dense = [
                case
                for case in cases
                if case["op_params"].startswith(start)
                and not re.search(r"per=\[(?!0,1,2,3)|[km]_v=[1-9]", case["op_params"])
            ]
            assert dense, start
            assert [case for case in dense if case["supported"] != "1"] == []


def test_the_claimed_cases_pass():
    sample = () if os.environ.get("NPU_ALL_GGML_CASES") == "1" else ("-p", SAMPLE)
    assert check(*sample) > 4000


@pytest.mark.parametrize(
    ("operator", "cases"),
    [
        ("SSM_CONV", r"ne_a=.[48],1024,"),
        ("FLASH_ATTN_EXT", r"^hs=64,.*,nb=3,"),
        ("MUL_MAT_ID", r"type_a=(f32|q8_0),.*n_mats=8,n_used=4,b=0,m=512,n=129,k=256"),
    ],
    ids=["short convolutions", "lists of keys", "experts with several tiles"],
)
def test_some_larger_cases_pass(operator, cases):
    assert check("-o", operator, "-p", cases) > 0


def test_quantized_weights_pass_with_the_least_sram():
    cases = r"type_a=q[48]_[0K].*n=(1|9),k=[1-9]\d{3},bs=.1,1.|^type=q.*n=256,m=5,r=4,be1=7,"
    env = {**ON_NPU, "NPU_SIM": "threads=2,sram=64K"}
    assert check("-o", "MUL_MAT,GET_ROWS", "-p", cases, env=env) >= 16


@pytest.fixture(scope="module")
def ggml():
    """Calls a function of ggml's whose arguments and result all fit a pointer."""
    library = ctypes.CDLL(CACHE / "llama/libggml.so", ctypes.RTLD_GLOBAL)

    def call(name, *arguments):
        function = getattr(library, f"ggml_{name}")
        function.restype = ctypes.c_void_p
        return function(*(ctypes.c_void_p(a) if isinstance(a, int) else a for a in arguments))

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NPU_DEVICE", "sim")
        assert call("backend_load", bytes(BACKEND))
    return call


@pytest.mark.parametrize("kind", QUANTIZED)
def test_any_range_of_a_repacked_tensor_reads_back_as_it_was_written(ggml, kind):
    class Parameters(ctypes.Structure):
        _fields_ = (("size", ctypes.c_size_t), ("at", ctypes.c_void_p), ("no_alloc", ctypes.c_bool))

    context = ggml("init", Parameters(4096, None, True))
    tensor = ggml("new_tensor_3d", context, QUANTIZED[kind], 512, 21, 2)
    buffer_type = ggml("backend_dev_buffer_type", ggml("backend_dev_by_name", b"NPU0"))
    buffer = ggml("backend_alloc_ctx_tensors_from_buft", context, buffer_type)
    random, size = np.random.default_rng(1), ggml("nbytes", tensor)
    expected, got = np.empty(size, np.uint8), np.empty(size, np.uint8)
    ranges = [(0, size), *np.sort(random.integers(0, size, (6, 2))).tolist()]
    for begin, end in ranges:
        expected[begin:end] = random.integers(0, 256, end - begin)
        ggml("backend_tensor_set", tensor, expected[begin:].ctypes.data, begin, end - begin)
    ggml("backend_tensor_memset", tensor, 7, 1001, 300)
    expected[1001:1301] = 7
    for begin, end in ranges:
        ggml("backend_tensor_get", tensor, got.ctypes.data, begin, end - begin)
        np.testing.assert_array_equal(got[: end - begin], expected[begin:end])
    ggml("backend_buffer_free", buffer)
    ggml("free", context)
