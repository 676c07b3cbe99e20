# SPDX-License-Identifier: MIT
"""Times a model on LiteRT. The guest runs this as a program, which prints JSON."""

import json
import statistics
import sys
import time

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate


def time_model(model: str, threads: int, milliseconds: float, delegate: str = "") -> float:
    """The median of that long's runs. A run is what it is for `npu bench`.

    `delegate` is a library through which LiteRT is to use an in-process device.
    The interpreter does not outlive the call, because its threads spin while they wait.
    """
    options = {"device": f"sim:threads={threads}", "strict": 1}
    delegates = [load_delegate(delegate, options)] if delegate else []
    interpreter = Interpreter(model, num_threads=threads, experimental_delegates=delegates)
    interpreter.allocate_tensors()
    random = np.random.default_rng(0)
    inputs = [
        {
            tensor["index"]: (
                random.uniform(-1, 1, tensor["shape"])
                if np.issubdtype(tensor["dtype"], np.floating)
                else random.integers(0, 256, tensor["shape"])
            ).astype(tensor["dtype"])
            for tensor in interpreter.get_input_details()
        }
        for _ in range(2)
    ]
    outputs = [tensor["index"] for tensor in interpreter.get_output_details()]

    def run(number: int) -> float:
        start = time.perf_counter()
        for index, values in inputs[number % len(inputs)].items():
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        for index in outputs:
            interpreter.get_tensor(index)
        return (time.perf_counter() - start) * 1000

    run(-1)
    times = [run(0)]
    while sum(times) < milliseconds:
        times.append(run(len(times)))
    return statistics.median(times)


if __name__ == "__main__":
    print(json.dumps({"median_ms": time_model(sys.argv[1], 1, 0)}))
