# SPDX-License-Identifier: MIT
"""npu-vm: run a command in a guest that has an NPU. The guest's side is in guest/."""
