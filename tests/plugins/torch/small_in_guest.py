# SPDX-License-Identifier: MIT
"""Run inside npu-vm: prints how a small network compares with the CPU."""

import json
from pathlib import Path

import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 10)).eval()
x = torch.randn(2, 3, 16, 16)
with torch.no_grad(), torch.npu.strict():
    expected = net(x)
    net.to("npu")
    got = net(x.to("npu")).cpu()
report = {
    "error": float((got - expected).abs().max() / expected.abs().max()),
    "device": torch.npu.get_device_name(),
    "jobs": torch.npu.counters().jobs,
    "kernel's jobs": int(Path("/sys/class/accel/accel0/device/jobs_completed").read_text()),
}
print(json.dumps(report))
