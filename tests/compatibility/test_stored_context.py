# SPDX-License-Identifier: MIT
"""An EPContext model that an earlier provider wrote. It computes relu(x @ WEIGHTS)."""

from pathlib import Path

import numpy as np
import onnxruntime as ort

import npu_stack.onnxruntime

WEIGHTS = np.arange(-6, 6, dtype=np.float32).reshape(4, 3)


def test_a_stored_context_model_runs_with_no_fallback():
    options = ort.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    model = Path(__file__).with_name("stored") / "v1/context.onnx"
    session = ort.InferenceSession(model, options, [npu_stack.onnxruntime.provider()])
    x = np.array([[1, -2, 3, 4], [5, 6, -7, 0]], np.float32)
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], np.maximum(x @ WEIGHTS, 0))
