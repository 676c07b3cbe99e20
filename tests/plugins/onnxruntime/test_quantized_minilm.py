# SPDX-License-Identifier: MIT
"""MiniLM as it is published in int8, with its activations quantized at each run."""

import pytest
from onnx_support import assert_close
from quantized_models import CACHE, cosines, parts_and_reference, tokens, whole_and_reference

MODEL = CACHE / "minilm-int8-onnx/minilm_int8.onnx"

pytestmark = pytest.mark.skipif(not MODEL.exists(), reason="./dev test --all fetches MiniLM")


def test_it_is_one_job_whose_embeddings_point_as_the_cpus_do(capfd):
    ours, theirs = whole_and_reference(MODEL, tokens(2, 24), capfd)
    assert cosines(ours.mean(1), theirs.mean(1)).min() > 0.99


def test_between_its_roundings_the_integers_are_equal_and_the_floats_close():
    results, expected = parts_and_reference(MODEL, tokens(2, 24), "DynamicQuantizeLinear")
    assert_close(results, expected.values())
