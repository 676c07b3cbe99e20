# SPDX-License-Identifier: MIT
"""Models of one ONNX node, from arrays."""

import numpy as np
from onnx import helper, numpy_helper


class Fixed:
    """An input that is an initializer."""

    def __init__(self, value):
        self.value = np.asarray(value)


def node_model(kind, inputs, outputs=1, opset=24, **attributes):
    """The model and its feed. `outputs` is their number, or says which of them are there.

    An input or an attribute that is None is left out. `ms.` stands for ONNX Runtime's domain.
    """
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    while names and not names[-1]:
        names.pop()
    wanted = [True] * outputs if isinstance(outputs, int) else outputs
    results = [f"y{i}" if is_there else "" for i, is_there in enumerate(wanted)]
    domain = "com.microsoft" if kind.startswith("ms.") else ""
    node = helper.make_node(kind.removeprefix("ms."), names, results, domain=domain, **attributes)

    given = {name: x for name, x in zip(names, inputs, strict=False) if name}
    feed = {name: np.array(x, order="C") for name, x in given.items() if not isinstance(x, Fixed)}
    graph = helper.make_graph(
        [node],
        kind,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results if name],
        [numpy_helper.from_array(x.value, name) for name, x in given.items() if name not in feed],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), feed
