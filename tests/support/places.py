# SPDX-License-Identifier: MIT
"""Where the tests find the sources, the build and their data."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
CORPUS = Path(os.environ["NPU_CORPUS"]) if os.environ.get("NPU_CORPUS") else None


def corpus(name):
    """A file of the optional corpus. Without it the test is skipped, unless that is forbidden."""
    if CORPUS and (CORPUS / name).exists():
        return CORPUS / name
    reason = f"{CORPUS} has no {name}" if CORPUS else f"it needs {name}; set NPU_CORPUS"
    if os.environ.get("NPU_REQUIRE_CORPUS") == "1":
        pytest.fail(reason)
    pytest.skip(reason)
