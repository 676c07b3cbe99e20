# SPDX-License-Identifier: MIT
"""Tools for PyTorch's NPU device. `import torch` loads the device, and `torch.npu` controls it."""
