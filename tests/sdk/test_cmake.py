# SPDX-License-Identifier: MIT
"""npu_add_kernels(), from a prefix that was moved after it was installed."""

import pytest
from sdk_support import BUILD, LEAKY_RELU, attempt, call, kernel, sections

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(mine NONE)
find_package(npu-stack 0.1 REQUIRED)
add_subdirectory(first)
npu_add_kernels(second OUTPUT out/second.elf SOURCES second.c OPTIONS -DEXTRA=2)
"""


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    for component in ("library", "headers"):
        call("cmake", "--install", BUILD, "--prefix", folder / "first", "--component", component)
    return (folder / "first").rename(folder / "moved away")


@pytest.fixture
def configure(prefix, tmp_path):
    (tmp_path / "first").mkdir()
    for name, text in {
        "CMakeLists.txt": PROJECT,
        "first/CMakeLists.txt": "npu_add_kernels(first OUTPUT first.elf SOURCES relu.c PLACE 1)",
        "first/relu.c": LEAKY_RELU,
        "second.c": kernel('printf(WORD "%d", EXTRA);', '#include "word.h"'),
        "word.h": '#define WORD "before"',
    }.items():
        (tmp_path / name).write_text(text)
    return ["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"]


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_kernels_are_built_and_follow_their_headers(configure, tmp_path, generator):
    call(*configure, "-G", generator)
    call("cmake", "--build", "build", "-j2")
    assert sections("build/first/first.elf")[".text"][0] == 0x20020000
    assert b"before" in (tmp_path / "build/out/second.elf").read_bytes()
    (tmp_path / "word.h").write_text('#define WORD "after"')
    assert call("cmake", "--build", "build").count("Compiling") == 1
    assert b"after" in (tmp_path / "build/out/second.elf").read_bytes()


def test_a_compiler_that_does_not_suit_is_refused_at_once(configure):
    done = attempt(*configure, "-DNPU_KERNEL_CC=/bin/true")
    assert done.returncode == 1
    assert "install Debian's clang-19 and lld-19" in " ".join(done.stderr.split())
