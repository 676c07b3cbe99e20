# SPDX-License-Identifier: MIT
"""No framework, but a benchmark of the compiler alone."""

from .. import python_env
from . import Framework, Suite

FRAMEWORK = Framework(bench=Suite("scaling.py", python_env.TEST, ("npu-python",)))
