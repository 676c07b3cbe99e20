# SPDX-License-Identifier: MIT
"""The programs in examples/python/, with no arguments."""

import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from places import CHECKOUT

EXAMPLES = CHECKOUT / "examples/python"


def run(name, folder):
    command = [sys.executable, EXAMPLES / name]
    return subprocess.check_output(command, cwd=folder, text=True).splitlines()


@pytest.mark.parametrize("name", ["classify.py", "litert_classify.py"])
def test_the_classifiers_know_the_picture(name, tmp_path):
    lines = run(name, tmp_path)
    assert lines[0].endswith("military uniform")
    # MobileNet's paper gives 569 million.
    assert round(int(lines[1].split()[0]) / 1e6) == 569


def test_the_built_graph_agrees_with_numpy(tmp_path):
    error, work = run("build_graph.py", tmp_path)
    assert float(error.split()[-1]) < 1e-4
    assert work.startswith(f"{4 * 64 * 10} MACs")


def test_the_videos_boxes_follow_the_person(tmp_path):
    *frames, summary = run("detect_video.py", tmp_path)
    assert (len(frames), summary) == (10, "wrote detections.avi after 10 jobs on the NPU")
    video = cv2.VideoCapture(str(tmp_path / "detections.avi"))
    for number, line in enumerate(frames):
        box = re.search(r"class 0 \S+ at (\d+),(\d+)-(\d+),(\d+)", line).groups()
        left, top, right, bottom = map(int, box)
        assert abs((left + right) / 2 - (24 * number + 204)) < 20
        edge = video.read()[1][top, left:right]
        assert np.abs(np.median(edge, axis=0) - (0, 255, 0)).max() < 80
        assert bottom - top > 400
    assert not video.read()[0]
