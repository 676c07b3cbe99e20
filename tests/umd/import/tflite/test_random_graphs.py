# SPDX-License-Identifier: MIT
"""Seeded random operators and graphs against LiteRT. NPU_RANDOM_GRAPHS sets how many graphs."""

import os
import re

import converted_models
import pytest
import stateful_models
from harness import NO_PASSES
from places import CHECKOUT
from random_layers import LAYERS
from random_models import OPERATORS, random_graph, single_operator


def test_every_mapped_operator_is_tested():
    sources = (CHECKOUT / "umd/import/tflite").glob("map_*.cpp")
    mapped = {
        name
        for path in sources
        for name in re.findall(r'\{"([A-Z_0-9]+)",(?! \{")', path.read_text())
    }
    assert mapped == {*OPERATORS, *stateful_models.operators(), *converted_models.operators()}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, dtype) for name, (_, types) in sorted(OPERATORS.items()) for dtype in types.split()],
)
def test_operator_matches(name, dtype, tmp_path):
    for number in range(12 if name in LAYERS else 3):
        case = single_operator(name, dtype, number)
        case.check_in_process(tmp_path / str(number), "sram=64K" if number % 3 else "")


@pytest.mark.parametrize("seed", range(int(os.environ.get("NPU_RANDOM_GRAPHS", "300"))))
def test_graph_matches_with_and_without_passes_at_any_sram_size(seed, tmp_path):
    case = random_graph(seed)
    for sim in ("sram=2M", "sram=64K"):
        for options in ([], NO_PASSES):
            case.check_in_process(tmp_path, sim, options)
