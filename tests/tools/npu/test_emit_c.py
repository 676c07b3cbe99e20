# SPDX-License-Identifier: MIT
"""`npu compile --emit c`, judged by the C and C++ compilers."""

import os
import subprocess

import numpy as np
import pytest
from cli_support import BUILD, NPU, PATIENCE, assert_refused, execute, npu
from places import CHECKOUT
from reference import assert_matches, run_reference
from small_models import SAMPLE, write_network

LANGUAGES = [["cc", "-xc", "-std=c89"], ["c++", "-xc++", "-std=c++11"]]
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic-errors", "-trigraphs"]


def call(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, timeout=PATIENCE, **options
    ).stdout


def build(language, source):
    """The object file, and the symbols that it defines."""
    target = source.with_name("model.o")
    call(*language, *STRICT, "-c", source, "-o", target)
    return target, call("nm", "--defined-only", "--just-symbols", target).decode().split()


@pytest.mark.parametrize("language", LANGUAGES, ids=["c", "c++"])
def test_the_example_links_the_source_and_agrees_with_litert(tmp_path, language):
    model = write_network(tmp_path / "net.tflite")
    npu("compile", model, "--emit", "c", "--symbol", "model_program", "-o", tmp_path / "model.c")
    (expected,) = run_reference(model.read_bytes(), [[SAMPLE]])[0]
    model.unlink()

    # A sanitized library works only in a program that is linked to match.
    cache = (BUILD / "CMakeCache.txt").read_text()
    sanitizers = cache.split("\nNPU_SANITIZE:STRING=")[1].split("\n")[0]
    program, libraries = tmp_path / "embedded", BUILD / "lib"
    call(
        *["cc", "-std=c99", *STRICT, f"-I{CHECKOUT / 'include'}", "-o", program],
        *[CHECKOUT / "examples/embedded.c", build(language, tmp_path / "model.c")[0]],
        *[f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lnpu-umd"],
        *[f"-fsanitize={sanitizers}"] * bool(sanitizers),
    )
    output = call(program, input=SAMPLE.tobytes(), env=os.environ | {"NPU_DEVICE": "sim"})
    assert_matches(np.frombuffer(output, np.float32).reshape(1, 16), expected, "scores")


@pytest.mark.parametrize(
    "name",
    [
        b"*/ int injected; /*",
        b"*\\\n/ int injected; /\\\n*",
        b"*??/\n/ int injected; /??/\n*",
        b"a\r\n#error injected\n",
        b'"; int injected; //\\',
        b"\xff\xc0\xaf \xe2\x80\xae {0} %s",
    ],
    ids=["comment", "splice", "trigraph", "directive", "quote", "encoding"],
)
def test_no_name_of_a_tensor_or_a_file_adds_code(tmp_path, name):
    model = tmp_path / os.fsdecode(b"7" + name.replace(b"/", b"") + b".tflite")
    source = tmp_path / "model.c"
    npu("compile", write_network(model, input_name=name), "-o", source)
    assert source.read_bytes().isascii()
    for language in LANGUAGES:
        symbol, size = build(language, source)[1]
        assert (symbol[:7], symbol[-8:], size) == ("model_7", "_program", f"{symbol}_size")


def test_the_array_is_the_npu_file_and_is_named_after_the_model(tmp_path):
    model = write_network(tmp_path / "my-net.v2.tflite")
    npu("compile", model, "-o", tmp_path / "net.npu")
    source = npu("compile", model, "--emit", "c", "-o", "/dev/stdout")
    assert source.endswith("};\n")
    elements = source.split("my_net_v2_program[")[2].split("{")[1].split("}")[0].split(",")[:-1]
    assert bytes(int(element, 16) for element in elements) == (tmp_path / "net.npu").read_bytes()


@pytest.mark.parametrize(
    "symbol", ["9lives", "a b", "x[]={0};int y", "class", "size_t", "_Bool", "é"]
)
def test_a_symbol_must_be_a_free_identifier(tmp_path, symbol):
    model = write_network(tmp_path / "net.tflite")
    result = execute(NPU, "compile", model, "-o", tmp_path / "net.c", "--symbol", symbol)
    assert_refused(result, symbol, status=2)
