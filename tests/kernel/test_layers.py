# SPDX-License-Identifier: MIT
"""The driver's files have an order: the one in which its Makefile lists them."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from places import CHECKOUT

KERNEL = CHECKOUT / "kernel"


def symbols(path, which):
    command = ["nm", "--extern-only", "--format=just-symbols", which, path]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_each_file_uses_only_those_that_are_listed_before_it():
    names = re.findall(r"npu_\w+\.o", (KERNEL / "Makefile").read_text())
    assert set(names) == {source.with_suffix(".o").name for source in KERNEL.glob("npu_*.c")}
    builds = Path(os.environ["NPU_BUILD"]).glob("kernel/stage-*/kernel/npu.ko")
    newest = max(builds, key=lambda module: module.stat().st_mtime, default=None)
    if newest is None:
        pytest.skip("the module's objects are outside the build folder, whose path has a space")

    later = {}
    for name in reversed(names):
        used = symbols(newest.with_name(name), "--undefined-only")
        assert {symbol: later[symbol] for symbol in used & later.keys()} == {}, name
        later |= dict.fromkeys(symbols(newest.with_name(name), "--defined-only"), name)
    assert later["npu_state_fail"] == "npu_state.o"
