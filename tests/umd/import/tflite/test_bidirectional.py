# SPDX-License-Identifier: MIT
"""Each form of a bidirectional layer against its plainest, the only one that LiteRT always gets
right: the batch first, and an output for each direction."""

import numpy as np
import pytest
from harness import Case, npu
from reference import random_sample, run_reference
from stateful_models import TANH, Builder, auxiliary_operands, lstm_operands, rnn_operands


def layer(kind, *, hybrid=False, time_major=False, merges=False, auxiliary=None):
    b, shape = Builder(), (7, 2, 5) if time_major else (2, 7, 5)
    inputs = [b.input("f", shape)]
    for _ in range(2):
        if kind == "LSTM":
            inputs += lstm_operands(b, peepholes=True, hybrid=hybrid)[0]
        else:
            inputs += rnn_operands(b, hybrid)
    inputs += [b.state(2, 6) for _ in range(4 if kind == "LSTM" else 0)]
    inputs += auxiliary_operands(b, auxiliary, shape, 8 if kind == "LSTM" else 2)
    outputs = [b.tensor("f") for _ in range(1 if merges else 2)]
    fields = {"fusedActivationFunction": TANH, "timeMajor": time_major, "mergeOutputs": merges}
    name, options = f"BIDIRECTIONAL_SEQUENCE_{kind}", f"BidirectionalSequence{kind}"
    b.operator(name, inputs, outputs, options, **fields)
    return b.build(outputs)


@pytest.mark.parametrize("kind", ["LSTM", "RNN"])
@pytest.mark.parametrize("form", [{}, {"hybrid": True}, {"auxiliary": "added"}], ids=str)
@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("merges", [False, True])
def test_the_layout_changes_no_value(kind, form, time_major, merges, tmp_path):
    plain = layer(kind, **form)
    sample = random_sample(plain, 0)
    (expected,) = run_reference(plain, [sample])
    expected = [np.concatenate(expected, -1)] if merges else expected
    if time_major:
        sample, expected = ([x.swapaxes(0, 1) for x in each] for each in (sample, expected))
    content = layer(kind, time_major=time_major, merges=merges, **form)
    Case(kind, content, [sample], [expected]).check_in_process(tmp_path)


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ({"auxiliary": "backward"}, "a backward input whose batch comes first"),
        ({"auxiliary": "added", "hybrid": True}, "the weights are floats"),
    ],
)
def test_an_auxiliary_input_without_a_reference_is_refused(form, reason, tmp_path):
    (tmp_path / "m.tflite").write_bytes(layer("RNN", **form))
    result = npu("compile", tmp_path / "m.tflite", "-o", tmp_path / "m.npu", status=1)
    assert reason in result.stderr
