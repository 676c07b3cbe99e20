# SPDX-License-Identifier: MIT
"""What an arm64 board needs of the driver, as far as that shows without a guest."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from places import CHECKOUT

BINDING = CHECKOUT / "kernel/devicetree/bindings/npu/npu-stack,npu.yaml"
HEADERS = Path(os.environ["NPU_SETUP_CACHE"]) / "arm64-kernel-4K/usr/src"
BOARD = """
/dts-v1/;
/ {
    #address-cells = <1>;
    #size-cells = <1>;
    interrupt-parent = <&gic>;
    gic: interrupt-controller {
        interrupt-controller;
        #interrupt-cells = <3>;
        #address-cells = <0>;
    };
%s
};
"""


def output(*command, **settings):
    done = subprocess.run(command, capture_output=True, check=True, **settings)
    return done.stdout + done.stderr


def test_the_cross_built_module_claims_the_device_on_both_buses():
    module = (CHECKOUT / "build-arm64/kernel/4K/npu.ko").read_bytes()
    assert int.from_bytes(module[18:20], "little") == 183
    assert b"alias=of:N*T*Cnpu-stack,npu\0" in module
    assert b"alias=pci:v00001234d00004E50" in module


def test_only_the_files_of_the_buses_know_a_bus():
    knowing = re.compile(r"\b(pci|platform)_\w+|linux/(pci|platform_device)\.h")
    sources = (CHECKOUT / "kernel").glob("npu_*.[ch]")
    assert {path.name for path in sources if knowing.search(path.read_text())} == {
        "npu_pci.c",
        "npu_platform.c",
    }


def test_the_binding_is_a_valid_schema():
    assert output("dt-doc-validate", "-u", BINDING.parents[1], BINDING) == b""


@pytest.mark.parametrize(
    ("dropped", "complaint"),
    [("", None), ("dma-coherent;", "'dma-coherent' is a required property")],
    ids=["whole", "not coherent"],
)
def test_dt_validate_holds_the_bindings_example_to_it(tmp_path, dropped, complaint):
    example = BINDING.read_text().partition("  - |\n")[2].replace(dropped, "")
    (common,) = HEADERS.glob("*-common")
    preprocess = ["cpp", "-nostdinc", "-undef", "-P", "-xassembler-with-cpp", f"-I{common}/include"]
    source = output(*preprocess, input=(BOARD % example).encode())
    output("dtc", "-q", "-o", tmp_path / "board.dtb", input=source)
    said = output("dt-validate", "-s", BINDING.parents[1], tmp_path / "board.dtb").decode()
    ours = [line for line in said.splitlines() if "npu@" in line]
    assert [complaint in line for line in ours] == [True] * bool(complaint), said
