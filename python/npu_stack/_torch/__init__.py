# SPDX-License-Identifier: MIT
"""The NPU as a PyTorch device and as a backend of `torch.compile`.

`import torch` loads it, and `torch.npu` is its interface.
"""

# First, since torch's import ends by importing the modules here.
import torch  # noqa: F401
