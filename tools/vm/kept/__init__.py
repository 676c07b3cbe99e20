# SPDX-License-Identifier: MIT
"""A guest that stays. A daemon runs it, and each `npu-vm --in` is a client of that daemon."""
