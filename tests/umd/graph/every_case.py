# SPDX-License-Identifier: MIT
"""The cases of composite_cases.py, and those of each cases_*.py beside it."""

import importlib
from pathlib import Path

MODULES = [
    "composite_cases",
    *sorted(path.stem for path in Path(__file__).parent.glob("cases_*.py")),
]
CASES = {
    kind: case
    for name in MODULES
    for kind, case in getattr(importlib.import_module(name), "CASES", {}).items()
}
CASES |= importlib.import_module("composite_cases").CASES
