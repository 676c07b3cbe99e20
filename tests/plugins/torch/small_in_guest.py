# SPDX-License-Identifier: MIT
"""Run inside npu-vm: prints how a small network compares with the CPU.

It also runs the custom operator in the current folder, on each of two NPUs.
"""

import json
import os
from pathlib import Path

import snake_steps
import torch
import torch._dynamo
from torch import nn

# A process has one device. A fork before that is opened saves a second import of PyTorch.
if os.fork() == 0:
    os.environ["NPU_DEVICE"] = "/dev/accel/accel1"
    os._exit(snake_steps.run(Path(), "smallest"))
snake_jobs = [os.waitstatus_to_exitcode(os.wait()[1]), snake_steps.run(Path(), "default")]

torch.manual_seed(0)
net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 10)).eval()
x = torch.randn(2, 3, 16, 16)
with torch.no_grad(), torch.npu.strict():
    expected = net(x)
    net.to("npu")
    got = net(x.to("npu")).cpu()
report = {
    "snake's jobs": snake_jobs,
    "error": float((got - expected).abs().max() / expected.abs().max()),
    "device": torch.npu.get_device_name(),
    "jobs": torch.npu.counters().jobs,
    "kernel's jobs": int(Path("/sys/class/accel/accel0/device/jobs_completed").read_text()),
}
print(json.dumps(report))
