# SPDX-License-Identifier: MIT
"""Other people's programs. test_whisper.py runs a backend that npu-ggml-backend has built."""

import os
import shutil
import subprocess
import sys

import pytest
from llama_programs import BACKEND, CACHE, ON_NPU, run


@pytest.fixture
def tree(tmp_path):
    """All of ggml that the command reads."""
    source, copy = CACHE / "llama-source/ggml", tmp_path / "my llama.cpp/ggml"
    shutil.copytree(source / "include", copy / "include")
    (copy / "src").mkdir()
    for path in (*source.glob("src/*.h"), source / "CMakeLists.txt"):
        shutil.copy(path, copy / path.relative_to(source))
    return copy.parent


def refusal(tree, output, **env):
    before = sorted(tree.parent.iterdir())
    result = run("npu-ggml-backend", tree, "-o", output, env=env, status=1)
    assert result.stdout == ""
    assert sorted(tree.parent.iterdir()) == before
    return result.stderr.splitlines()[-1]


def test_a_folder_without_ggml(tree, tmp_path):
    (tree / "ggml/src/ggml-backend-impl.h").unlink()
    assert "has no source of ggml; name the top folder" in refusal(tree, tmp_path / "a.so")


def test_a_ggml_from_before_version_numbers(tree, tmp_path):
    (tree / "ggml/CMakeLists.txt").write_text("project(ggml C CXX)\n")
    assert "has no version number; use 0.13.1" in refusal(tree, tmp_path / "a.so")


def test_no_compiler(tree, tmp_path):
    assert "there is no compiler c+++;" in refusal(tree, tmp_path / "a.so", CXX="c+++")


def test_nowhere_to_write(tree, tmp_path):
    assert "cannot write in the folder" in refusal(tree, tmp_path / "missing/a.so")
    assert "is a folder" in refusal(tree, tmp_path)


def test_a_ggml_that_does_not_suit_keeps_the_old_file(tree, tmp_path):
    (tree / "ggml/src/ggml-backend-impl.h").write_text("#include <another-interface.h>\n")
    (tmp_path / "a.so").write_text("old")
    assert "does not compile with ggml 1.0.0" in refusal(tree, tmp_path / "a.so")
    assert (tmp_path / "a.so").read_text() == "old"


def test_python_bindings_that_load_ggml_privately_can_load_the_backend():
    script = f"""
import ctypes
ggml = ctypes.CDLL({str(CACHE / "llama/libggml.so")!r}, ctypes.RTLD_LOCAL)
ggml.ggml_backend_load({bytes(BACKEND)!r})
print(ggml.ggml_backend_dev_count())
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | ON_NPU) == b"1\n"
    )
