# SPDX-License-Identifier: MIT
"""Interpreters that use the delegate, and what they say of themselves."""

import os
import sys
from pathlib import Path

import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from reference import assert_matches

from npu_stack import litert

NO_DEFAULT_DELEGATES = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def old_python():
    """The one with tflite-runtime 2.14."""
    if sys.version_info >= (3, 12):
        pytest.skip("tflite-runtime 2.14 has no wheel for this Python")
    return Path(os.environ["NPU_SETUP_CACHE"]) / "python-tflite-runtime/bin/python"


def delegated(content, delegate, resolver=NO_DEFAULT_DELEGATES):
    interpreter = Interpreter(
        model_content=content,
        experimental_delegates=[delegate],
        experimental_op_resolver_type=resolver,
    )
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter, sample):
    """Resizes the inputs to the sample's shapes first, if they differ."""
    inputs = list(zip(interpreter.get_input_details(), sample, strict=True))
    if any(tuple(details["shape"]) != values.shape for details, values in inputs):
        for details, values in inputs:
            interpreter.resize_tensor_input(details["index"], values.shape)
        interpreter.allocate_tensors()
    for details, values in inputs:
        interpreter.set_tensor(details["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def on_the_cpu(b, x):
    """Adds an operator that the NPU lacks, which rounds to multiples of 1/128 from -256 to 256."""
    limits = {"min": -256, "max": 256 - 1 / 128, "numBits": 16}
    return b.operator("FAKE_QUANT", [x], [b.tensor("f", x.shape)], "FakeQuant", **limits)


def partition_count(interpreter):
    return sum(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details())


def assert_all_match(results, expected, what, exact=()):
    for index, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        assert_matches(ours, theirs, f"{what}, output {index}", index in exact)


def check_case(case, delegate, content=None):
    """The whole model must be one partition, and each sample one job."""
    interpreter = delegated(content or case.content, delegate)
    before = litert.counters(delegate).jobs
    for sample, expected in zip(case.samples, case.expected, strict=True):
        interpreter.reset_all_variables()
        assert_all_match(invoke(interpreter, sample), expected, case.name, case.exact)
    assert partition_count(interpreter) == 1
    assert litert.counters(delegate).jobs == before + len(case.samples)
