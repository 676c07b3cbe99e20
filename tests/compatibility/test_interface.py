# SPDX-License-Identifier: MIT
"""The symbols, types, constants and flags that programs rely on, against interface.txt."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "include"
BUILD = Path(os.environ["NPU_BUILD"])
HEADERS = [
    "npu/npu.h",
    "npu/kernel.h",
    "npu/source.h",
    "npu/tflite.h",
    "hw/commands.h",
    "hw/block_format.h",
    "hw/kernel_core.h",
    "hw/pci_ids.h",
]
# These two rise as the command set grows.
MOVING = {"NPU_COMMAND_SET_VERSION", "NPU_FEATURES_ALL"}
LEFT_OUT = {*MOVING, "NPU_INLINE"}  # which only kernel.h itself uses
RECORDED = {line for line in (HERE / "interface.txt").read_text().splitlines() if line[0] != "#"}


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def header_facts(include, folder):
    source, unit, prototypes = folder / "all.c", folder / "all.o", folder / "prototypes"
    source.write_text("".join(f"#include <{name}>\n" for name in HEADERS))
    compiler = ["gcc", f"-I{include}", source]
    every_type = ["-g", "-fno-eliminate-unused-debug-types"]
    output(*compiler, *every_type, "-aux-info", prototypes, "-c", "-o", unit)
    facts = set(output("gdb", "-nx", "-batch", "-x", HERE / "describe_types.py", unit).splitlines())
    # Those of kernel.h are inline on the kernel cores, and the library has none of them.
    declared = r"^/\* (.*):\d+:\w+ \*/ (extern|static) ([^;]*npu_\w+ \([^;]*);"
    for header, linkage, function in re.findall(declared, prototypes.read_text(), re.M):
        if header.endswith("npu/kernel.h"):
            facts.add(f"kernel function {function}")
        elif linkage == "extern":
            facts.add(f"function {function}")
    macros = re.findall(r"^#define (NPU_\w+) (?!__attr)(.+)$", output(*compiler, "-dM", "-E"), re.M)
    return facts | {f"macro {name} {value}" for name, value in macros if name not in LEFT_OUT}


def symbol_facts(library):
    table = output("nm", "--dynamic", "--defined-only", "--with-symbol-versions", library)
    return {f"symbol {name}" for name in re.findall(r" [^A] (\S+)$", table, re.M)}


def flag_facts():
    npu = BUILD / "bin/npu"
    commands = re.findall(r"^  (\w+)", output(npu, "--help").lower().split("subcommands:")[1], re.M)
    helps = {f"npu {name}": output(npu, name, "--help") for name in commands}
    helps["npu-vm"] = output(BUILD / "bin/npu-vm", "--help")
    flags = r"(?:^ +|, ?)(--?[a-z][-a-z0-9]*)"
    return {
        f"flag {command} {flag}"
        for command, text in helps.items()
        for flag in re.findall(flags, text, re.M)
    }


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    found = header_facts(INCLUDE, tmp_path_factory.mktemp("headers"))
    return found | symbol_facts(BUILD / "lib/libnpu-umd.so.1") | flag_facts()


def test_nothing_that_was_public_has_gone_or_changed(facts):
    assert sorted(RECORDED - facts) == []


def test_all_that_is_public_is_recorded(facts):
    new = "\n".join(sorted(facts - RECORDED))
    assert not new, f"add these to interface.txt, if they are to be kept for good:\n{new}"


def test_every_declared_function_is_exported_with_a_version(facts):
    declared = {re.search(r"(npu_\w+) \(", f)[1] for f in facts if f.startswith("function ")}
    exported = {re.fullmatch(r"symbol (\w+)@@NPU_\d+\.\d+", f)[1] for f in facts if "symbol " in f}
    assert declared == exported


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("npu_role role;", "uint64_t extra; npu_role role;", "field npu_tensor.role at 4"),
        ("    uint64_t offset;", "uint64_t offset, extra;", "size npu_binding = 16"),
        ("NPU_ERROR_IO = 4", "NPU_ERROR_IO = 40", "value NPU_ERROR_IO = 4"),
        ("npu_fence* fence, uint64_t timeout_ns", "npu_fence* fence", "npu_fence_wait"),
        ("const void* data, size_t size);", "const void* data);", "callback npu_write_fn"),
    ],
)
def test_a_changed_header_is_noticed(tmp_path, old, new, lost):
    header = shutil.copytree(INCLUDE, tmp_path / "include") / "npu/npu.h"
    header.write_text(header.read_text().replace(old, new))
    changed = header_facts(tmp_path / "include", tmp_path)
    assert [fact for fact in RECORDED - changed if lost in fact and "symbol " not in fact]
