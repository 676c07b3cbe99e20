# SPDX-License-Identifier: MIT
"""Whole quantized models, compared with ONNX Runtime's CPU between one rounding and the next.

A difference in a float's last bit can move an 8-bit value by a step, and later layers carry that
on. So each part of a model is given the reference's inputs.
"""

import os
from pathlib import Path

import numpy as np
import onnx
from onnx_support import OPTIMISED, npu_session, options_of, work_done
from quantized_nodes import on_cpu

CACHE = Path(os.environ["NPU_SETUP_CACHE"])


def tokens(*shape):
    ids = np.random.default_rng(shape).integers(1000, 20_000, shape)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}


def whole_and_reference(path, feed, capfd):
    """The first output of one job, in a session that may not use the CPU, and the CPU's."""
    ours = npu_session(path, options_of(OPTIMISED)).run(None, feed)[0]
    jobs, macs = work_done(capfd.readouterr().err)
    assert jobs == 1 and macs > 10**7
    return ours, on_cpu(path, feed)[0]


def cosines(ours, theirs):
    lengths = np.linalg.norm(ours, axis=-1) * np.linalg.norm(theirs, axis=-1)
    return (ours * theirs).sum(-1) / lengths


def parts_and_reference(path, feed, kinds):
    """The model's outputs, and what each node of these kinds reads and gives first.

    Those nodes read the reference's values, which come by name.
    """
    model = onnx.load(path)
    nodes = [node for node in model.graph.node if node.op_type.startswith(kinds)]
    computed = {name for node in model.graph.node for name in node.output}
    read = list(dict.fromkeys(name for node in nodes for name in node.input if name in computed))
    own = [each.name for each in model.graph.output]
    names = list(dict.fromkeys([*own, *read, *(node.output[0] for node in nodes)]))
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names[len(own) :]))
    expected = dict(zip(names, on_cpu(model, feed), strict=True))

    given = {f"given {name}": expected[name] for name in read}
    for name, x in given.items():
        kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, kind, x.shape))
    for node in nodes:
        node.input[:] = [f"given {name}" if name in computed else name for name in node.input]
    return npu_session(model).run(None, feed | given), expected
