# SPDX-License-Identifier: MIT
"""A 9P2000.L server for a guest that is not trusted, under a QEMU that has no npu-view."""
