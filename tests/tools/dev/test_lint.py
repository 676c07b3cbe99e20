# SPDX-License-Identifier: MIT
"""./dev lint finds what each of its checkers is for, in a copy of the checkout."""

import shutil
import subprocess

import pytest
from places import CHECKOUT

FLAWS = {
    "clang-format": ("tools/vm/guest/plan.hpp", "int   badly_spaced ( ) ;\n"),
    "clang-tidy": ("tools/vm/guest/plan.cpp", "int* pointer = 0;\n"),
    "layers": ("tools/vm/guest/plan.cpp", '#include "umd/common/error.hpp"\n'),
    "shellcheck": (".ci/run", "echo $1\n"),
    "ruff": ("tests/conftest.py", "import sys\n"),
    "mypy": ("tools/vm/errors.py", '\n\nNUMBER: int = "one"\n'),
    "the kernel's checkpatch": ("kernel/npu_trace.c", "static int zero = 0; \n"),
    "sparse": ("kernel/npu_sysfs.c", "int *npu_undeclared = (int __user *)8;\n"),
    "oelint-adv": ("packaging/meta-npu/recipes-support/stb/stb_git.bb", 'DEPENDS="zlib"\n'),
    "BitBake's parser": ("packaging/meta-npu/recipes-support/fp16/fp16_git.bb", "do_it() {\n"),
    "actionlint": (".github/workflows/ci.yml", "      - run: echo ${{ matrix.missing }}\n"),
    "QEMU's checkpatch": ("device/qemu/npu-dma.c", "\tint tabbed;\n"),
}


@pytest.fixture(scope="module")
def lint(tmp_path_factory):
    copy = tmp_path_factory.mktemp("lint") / "a checkout"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns("build", "build-*", ".git"))
    subprocess.run(["git", "init", "-q", copy], check=True)
    for name, flaw in FLAWS.values():
        with (copy / name).open("a") as file:
            file.write(flaw)
    command = ["./dev", "lint", *(name for name, _ in FLAWS.values())]
    return subprocess.run(command, cwd=copy, capture_output=True, text=True)


@pytest.mark.parametrize("checker", FLAWS)
def test_a_flaw_fails_its_checker_and_is_located(lint, checker):
    assert lint.returncode == 1
    assert checker in lint.stderr.partition("lint failed: ")[2].strip().split(", ")
    assert FLAWS[checker][0] in lint.stdout
