# SPDX-License-Identifier: MIT
"""The programs in examples/."""

import numpy as np
from cli_support import BUILD, MOBILENET, execute, mobilenet_reference, needs_mobilenet


@needs_mobilenet
def test_the_classifier_agrees_with_litert(tmp_path):
    pixels, scores = mobilenet_reference()
    pixels.tofile(tmp_path / "pixels")
    result = execute(BUILD / "examples/classify", MOBILENET, tmp_path / "pixels")
    assert result.stdout == f"class {scores.argmax()} scores {scores.max()} on sim\n", result.stderr


def test_the_command_stream_multiplies_its_matrices():
    result = execute(BUILD / "examples/command_stream")
    product = np.arange(1, 7).reshape(2, 3) @ np.arange(7, 13).reshape(3, 2)
    expected = [*(f"{left} {right}" for left, right in product), "12 MACs on sim"]
    assert result.stdout.splitlines() == expected, result.stderr
