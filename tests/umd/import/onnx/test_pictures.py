# SPDX-License-Identifier: MIT
"""Volumes, dilated pools and the rarer forms of Resize give ONNX Runtime's answer."""

import pytest
import test_differential
from picture_nodes import VARIANTS
from random_nodes import GENERATORS


@pytest.mark.parametrize("name", VARIANTS)
def test_a_random_variant_gives_the_cpus_answer_or_an_error(name, capfd, monkeypatch):
    op = name.split()[0]
    monkeypatch.setitem(GENERATORS, op, VARIANTS[name])
    test_differential.test_a_random_node_gives_the_cpus_answer_or_an_error(op, capfd)
