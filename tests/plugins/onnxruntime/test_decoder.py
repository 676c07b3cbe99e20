# SPDX-License-Identifier: MIT
"""distilgpt2, as PyTorch exports it with a KV cache."""

import os
from pathlib import Path

import numpy as np
import onnxruntime as ort
from onnx_support import CPU, OPTIMISED, assert_close, npu_session, options_of

import npu_stack

MODEL = str(Path(os.environ["NPU_SETUP_CACHE"]) / "distilgpt2-onnx/model.onnx")


def test_each_token_is_one_job_on_the_same_weights():
    device = npu_stack.Device("sim")
    ours = npu_session(MODEL, options_of(OPTIMISED), device=device, verbose=False)
    theirs = ort.InferenceSession(MODEL, options_of(), providers=CPU)
    names = [each.name for each in theirs.get_inputs()[3:]]
    ids, past, used = np.array([[464, 3290, 318]]), [np.zeros((1, 12, 0, 64), "f")] * len(names), []
    for _ in range(40):
        length = past[0].shape[2]
        positions = np.arange(length, length + ids.size)[None]
        feed = {"ids": ids, "mask": np.ones((1, length + ids.size), int), "positions": positions}
        feed |= zip(names, past, strict=True)
        logits, *past = results = ours.run(None, feed)
        assert_close(results, theirs.run(None, feed))
        ids = logits[:, -1:].argmax(-1)
        used.append(device.counters().memory_used)
    assert device.counters().jobs == 40
    assert used[-1] < 1.05 * used[0]
