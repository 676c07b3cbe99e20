# SPDX-License-Identifier: MIT
"""What builds the npu_stack package and its wheel."""

from .. import python_env
from . import Framework

BUILD = python_env.environment(
    "python-build", "the package's build tools", 40, "nanobind==3.1.0", "scikit-build-core==1.2.1"
)

FRAMEWORK = Framework(packages=("python3-dev",), build=(BUILD,))
