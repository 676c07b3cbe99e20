# SPDX-License-Identifier: MIT
"""The NPU as a PyTorch device and as a backend of `torch.compile`."""
