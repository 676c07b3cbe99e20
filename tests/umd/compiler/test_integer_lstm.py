# SPDX-License-Identifier: MIT
"""TFLite's integer LSTM. Its int16 cell state shows errors that the int8 output rounds away."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness import Case, npu
from random_graph import RandomGraph
from random_layers import lstm
from reference import random_sample, run_reference
from tflite_builder import ModelBuilder, Tensor

CELLS = 29


@pytest.mark.parametrize("seed", range(8))
def test_it_stays_exact_over_many_steps(seed, tmp_path):
    g = RandomGraph(seed)
    x = g.fresh(np.int8, [40, 40, 64], *g.quantization_for(np.int8, 1 / 64))
    outputs = [lstm(g, x) for _ in range(3)]
    outputs += [Tensor(op.inputs[19], np.int16, ()) for op in g.graph.operators]
    g.case("LSTM", outputs).check_in_process(tmp_path)


def with_peepholes(width=CELLS, used=CELLS, *, one_step=False, sum_scale=None, intermediates=5):
    """A quarter of the peepholes' products are ties. Only `used` of the outputs have weights."""
    b, random = ModelBuilder(), np.random.default_rng(0)

    def values(dtype, limit, *shape):
        return random.integers(-limit, limit, shape, dtype, endpoint=True)

    def square():
        return values(np.int8, 127, CELLS, CELLS) * (np.arange(CELLS) < used).astype(np.int8)

    cell = b.tensor(np.int16, (8, CELLS), 2**-11, state=True)
    inputs = [
        b.input(np.int8, (8, 5) if one_step else (8, 6, 5), 1 / 64),
        *(b.constant(values(np.int8, 127, CELLS, 5), 0.005) for _ in range(4)),
        *(b.constant(square()[:, :width], 0.002) for _ in range(4)),
        *(b.constant(values(np.int16, 3, CELLS), 2**-3) for _ in range(3)),
        *(b.constant(values(np.int32, 999, CELLS)) for _ in range(4)),
        b.constant(square().T[:width], 0.005),
        None,
        b.tensor(np.int8, (8, width), 1 / 128, state=True),
        cell,
        *(sum_scale and b.constant(values(np.int16, 32767, CELLS), 2**-14) for _ in range(4)),
    ]
    sums = [b.tensor(np.int16, [0], sum_scale or 2**-12) for _ in range(intermediates - 1)]
    output = b.tensor(np.int8, (), 1 / 128)
    b.operator(
        "LSTM" if one_step else "UNIDIRECTIONAL_SEQUENCE_LSTM",
        inputs,
        [output],
        "LSTM" if one_step else "UnidirectionalSequenceLSTM",
        intermediates=[*sums, b.tensor(np.int8, [0], 1 / 128)],
        fusedActivationFunction=schema.ActivationFunctionType.TANH,
    )
    return b.build([output, cell])


@pytest.mark.parametrize("one_step", [False, True])
@pytest.mark.parametrize("sum_scale", [None, 1.0, 2**-12, 2**-20])
def test_peepholes_and_norms_round_as_in_litert(one_step, sum_scale, tmp_path):
    content = with_peepholes(one_step=one_step, sum_scale=sum_scale)
    samples = [random_sample(content, seed) for seed in range(10)]
    Case("LSTM", content, samples, run_reference(content, samples)).check_in_process(tmp_path)


def test_a_narrow_projection_leaves_every_cell_its_peephole(tmp_path):
    """LiteRT is right only for the same layer with its outputs padded to the number of cells."""
    padded = with_peepholes(used=4)
    samples = [random_sample(padded, 0)]
    ((output, cell),) = run_reference(padded, samples)
    Case("LSTM", with_peepholes(4, 4), samples, [[output[..., :4], cell]]).check_in_process(
        tmp_path
    )


def test_the_form_with_8_bit_gates_is_refused(tmp_path):
    path = tmp_path / "m.tflite"
    path.write_bytes(with_peepholes(one_step=True, sum_scale=1.0, intermediates=12))
    assert "8-bit gates" in npu("compile", path, "-o", tmp_path / "m.npu", status=1).stderr
