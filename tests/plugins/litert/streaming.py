# SPDX-License-Identifier: MIT
"""Runs models step by step with the delegate: python streaming.py FOLDER..."""

import json
import sys
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from npu_stack import litert


def stream(interpreter, subgraph, steps):
    """Each output's values, for those of each input."""
    interpreter.allocate_tensors()
    core = interpreter._interpreter
    core.AllocateTensors(subgraph)
    inputs, outputs = json.loads(steps.pop("indices").item())
    results = []
    for sample in zip(*steps.values(), strict=True):
        for index, values in zip(inputs, sample, strict=True):
            core.SetTensor(index, np.asarray(values), subgraph)
        core.Invoke(subgraph)
        results.append([core.GetTensor(index, subgraph) for index in outputs])
    return [np.stack(each) for each in zip(*results, strict=True)]


def main(folder):
    model, subgraph = json.loads((folder / "stream.json").read_text())
    delegate = litert.delegate(strict=True)
    interpreter = Interpreter(model, experimental_delegates=[delegate])
    np.savez(
        folder / "results.npz", *stream(interpreter, subgraph, dict(np.load(folder / "steps.npz")))
    )
    print(litert.counters(delegate).jobs)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        main(Path(each))
