# SPDX-License-Identifier: MIT
"""The example, and the runner on what it writes."""

import os
import subprocess
import sys

import numpy as np
import timm
from PIL import Image
from places import CHECKOUT
from pte_support import run

PICTURE = os.environ["NPU_DEMO_PICTURE"]


def test_the_example_classifies_a_picture(tmp_path):
    model = tmp_path / "resnet18.pte"
    command = [sys.executable, CHECKOUT / "examples/executorch_resnet.py", model, PICTURE]
    printed = subprocess.check_output(command, text=True)
    net = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(net))
    picture = prepare(Image.open(PICTURE)).unsqueeze(0)
    best = int(net(picture).argmax())
    assert f"{timm.data.ImageNetInfo().index_to_description(best)}\nran on sim: 1 job" in printed
    np.save(tmp_path / "picture.npy", picture.numpy())
    result = run("--model", model, "--dataset", tmp_path / "picture.npy", "--output", tmp_path)
    assert "ran on sim: 1 job" in result.stdout, result.stderr
    assert np.load(tmp_path / "0/output_0.npy").argmax() == best
