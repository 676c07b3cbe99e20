# SPDX-License-Identifier: MIT
"""Gives pytest, when it is run by hand, the variables that CTest would set."""

import os
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "npu-stack"

for name, default in {
    "NPU_BUILD": CHECKOUT / "build",
    "NPU_CACHE": "off",
    "NPU_SETUP_CACHE": CACHE,
    "NPU_TEFLON": CACHE / "teflon",
    "NPU_DEMO_PICTURE": CACHE / "picture/grace_hopper.jpg",
    "NPU_VERIFY": "1",
}.items():
    os.environ.setdefault(name, str(default))

PACKAGE = str(Path(os.environ["NPU_BUILD"]) / "python")
# CTest leaves it empty for a test that must do without the package.
if os.environ.setdefault("PYTHONPATH", PACKAGE) and PACKAGE not in sys.path:
    sys.path.insert(0, PACKAGE)
