# SPDX-License-Identifier: MIT
"""What builds the npu_stack package and its wheel."""

import tomllib

from .. import files, python_env
from . import Framework

_PROJECT = tomllib.loads((files.CHECKOUT / "pyproject.toml").read_text())
BUILD = python_env.environment(
    "python-build", "the package's build tools", 40, *_PROJECT["build-system"]["requires"]
)

FRAMEWORK = Framework(packages=("python3-dev",), build=(BUILD,))
