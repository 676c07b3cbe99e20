# SPDX-License-Identifier: MIT
"""Run inside npu-vm: prints the tokens of stories260K, and what the kernel says of our jobs."""

import json
import sys
from pathlib import Path

import llamas
import torch

with torch.npu.strict():
    tokens = llamas.generate(llamas.stories(sys.argv[1]).to("npu"), json.loads(sys.argv[2]))
clients = [
    (Path("/proc/self/fdinfo") / link.name).read_text()
    for link in Path("/proc/self/fd").iterdir()
    if str(link.resolve()).startswith("/dev/accel/")
]
jobs = torch.npu.counters().jobs
print(json.dumps([tokens, torch.npu.get_device_name(), jobs, "".join(clients)]))
