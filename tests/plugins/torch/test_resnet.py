# SPDX-License-Identifier: MIT
import os
from pathlib import Path

import pytest
import timm
import torch
from PIL import Image

MACS = 1_814_073_344


def resnet():
    weights = Path(os.environ["NPU_SETUP_CACHE"]) / "resnet18/model.safetensors"
    return timm.create_model("resnet18.a1_in1k", checkpoint_path=weights).eval()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_resnet18_matches_the_cpu(layout, compiled):
    # Having seen the other layout, Dynamo would leave the strides open, which costs a copy.
    torch.compiler.reset()
    model = resnet()
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model.pretrained_cfg))
    picture = transform(Image.open(os.environ["NPU_DEMO_PICTURE"]))[None]
    expected = model(picture)
    model.to("npu", memory_format=layout)
    picture = picture.to("npu", memory_format=layout)
    before = torch.npu.counters()
    logits = (torch.compile(model, backend="npu") if compiled else model)(picture).cpu()
    assert (logits - expected).abs().max() <= 1e-4 * expected.abs().max()
    # A program that runs layers in stripes computes the rows at their edges twice.
    assert MACS <= torch.npu.counters().macs - before.macs <= (1.01 if compiled else 1) * MACS
    assert not compiled or torch.npu.counters().jobs - before.jobs == 1
