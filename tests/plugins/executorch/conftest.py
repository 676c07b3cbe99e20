# SPDX-License-Identifier: MIT
import pytest


@pytest.fixture(autouse=True)
def atan_has_no_mapping(monkeypatch):
    """Tests of partitions need a plain operator that stays on the CPU, and the NPU lacks none."""
    from npu_stack._torch.aten import RULES

    monkeypatch.delitem(RULES, "aten::atan")
