# SPDX-License-Identifier: MIT
"""Runs a model step by step in a session. As a program: python streaming.py FOLDER."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime

import npu_stack


def stream(session, steps, feeds):
    """Each output's values, from each input's. One that is fed back has only its first."""
    names, count = [each.name for each in session.get_outputs()], max(map(len, steps.values()))
    fed, results = {}, []
    for step in range(count):
        feed = {
            name: np.asarray(values[min(step, len(values) - 1)]) for name, values in steps.items()
        }
        results.append(dict(zip(names, session.run(None, feed | fed), strict=True)))
        fed = {name: results[-1][output] for output, name in feeds.items()}
    return [np.stack([each[name] for each in results]) for name in names]


def main(folder):
    model, feeds = json.loads((folder / "stream.json").read_text())
    device = npu_stack.Device()
    entry = npu_stack.onnxruntime.provider(device=device, strict=True)
    session = onnxruntime.InferenceSession(model, providers=[entry])
    np.savez(folder / "results.npz", *stream(session, dict(np.load(folder / "steps.npz")), feeds))
    print(device.info.name, device.counters().jobs)


if __name__ == "__main__":
    for each in sys.argv[1:]:
        main(Path(each))
