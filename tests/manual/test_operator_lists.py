# SPDX-License-Identifier: MIT
"""The manual lists the operators that the product has.

Each framework is in an environment of its own, so each test imports what it needs.
"""

import re

from pages import section

LISTS = "docs/reference/framework-operators.md"


def counted_list(page, heading):
    """The names in a section's sentence "These N ...: A, B, C.", which must be N."""
    count, listed = re.search(r"These (\d+) [^:]*:([^.]*)", section(page, heading)).groups()
    names = re.findall(r"\w+", listed)
    assert len(names) == int(count)
    assert f"[{count} " in section("README.md", "Limits")
    return set(names)


def test_the_graph():
    from harness import npu

    assert npu("ops", "--markdown").stdout in section("docs/reference/operators.md", "Operators")


def test_tflite():
    # Another test holds these to be the operators that are mapped.
    import converted_models
    import stateful_models
    from random_models import OPERATORS

    mapped = {*OPERATORS, *stateful_models.operators(), *converted_models.operators()}
    assert counted_list("docs/internals/compiler.md", "TFLite operators") == mapped


def test_onnx():
    from onnx_support import mapped_operators

    assert counted_list(LISTS, "ONNX") == mapped_operators()


def test_aten():
    import torch  # noqa: F401

    from npu_stack._torch import eager

    registered = {
        operator._opname.removesuffix("_")
        for name, (operator, _) in eager.OPERATORS.items()
        if name.startswith("aten::")
    }
    table = re.search(r"^\| Family \|.*?\n\n", section(LISTS, "ATen"), re.M | re.S)[0]
    assert set(re.findall(r"`(\w+)`", table)) == registered
