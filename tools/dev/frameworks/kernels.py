# SPDX-License-Identifier: MIT
"""No framework, but a benchmark of the kernel cores."""

from .. import python_env
from . import Framework, Suite

FRAMEWORK = Framework(bench=Suite("kernels_suite.py", python_env.TEST, ("npu-bench-kernel",)))
