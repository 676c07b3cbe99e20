# SPDX-License-Identifier: MIT
import pytest
import torch


@pytest.fixture(autouse=True)
def strict_and_seeded():
    """A test that expects a fallback says so."""
    torch.manual_seed(0)
    torch.npu.fallbacks(reset=True)
    with torch.npu.strict():
        yield
