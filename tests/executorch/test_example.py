# SPDX-License-Identifier: MIT
"""The example, and the runner on what it writes."""

import os
import subprocess
import sys

import numpy as np
import timm
from PIL import Image
from pte_support import CHECKOUT, run

PICTURE = os.environ["NPU_DEMO_PICTURE"]


def test_the_example_classifies_a_picture(tmp_path):
    model = tmp_path / "resnet18.pte"
    command = [sys.executable, CHECKOUT / "examples/executorch_resnet.py", model, PICTURE]
    printed = subprocess.check_output(command, text=True)
    net = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(net))
    best = int(net(prepare(Image.open(PICTURE)).unsqueeze(0)).argmax())
    assert f"{timm.data.ImageNetInfo().index_to_description(best)}\nran on sim: 1 job" in printed
    scale = "--mean", "123.7,116.3,103.5", "--std", "58.4,57.1,57.4"
    result = run("--model", model, "--dataset", PICTURE, *scale, "--output", tmp_path)
    assert result.returncode == 0, result.stderr
    # The runner stretches a picture where timm crops it.
    assert best in np.load(tmp_path / "0/output_0.npy")[0].argsort()[-3:]
