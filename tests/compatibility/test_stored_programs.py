# SPDX-License-Identifier: MIT
"""Programs and configurations that an earlier compiler wrote or read.

A NAME.npu in stored/ was compiled from any NAME.tflite beside it, which LiteRT runs here.
"""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import BIN, Case, npu
from places import CHECKOUT
from reference import random_sample, run_reference

STORED = Path(__file__).with_name("stored")
PROGRAMS = sorted(model.with_suffix(".npu") for model in STORED.glob("*/*.tflite"))


def case_of(program):
    model = program.with_suffix(".tflite").read_bytes()
    samples = [random_sample(model, seed) for seed in range(2)]
    return Case(program.name, program.read_bytes(), samples, run_reference(model, samples))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_stored_program_gives_litert_s_results(program, tmp_path):
    assert f"v{int.from_bytes(program.read_bytes()[8:12], 'little')}" == program.parent.name
    case_of(program).check_in_process(tmp_path)


def test_a_stored_program_still_draws_its_noise(tmp_path):
    """It is ONNX's RandomUniform of four numbers with the seed 1, which is Park and Miller's."""
    npu("run", STORED / "v4/noise.npu", "-o", tmp_path)
    expected = [pow(16807, n, 2**31 - 1) / 2**31 for n in range(1, 5)]
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, atol=1e-6)


def test_the_format_that_is_written_today_is_stored(tmp_path):
    npu("compile", PROGRAMS[0].with_suffix(".tflite"), "-o", tmp_path / "new.npu")
    version = int.from_bytes((tmp_path / "new.npu").read_bytes()[8:12], "little")
    assert list(STORED.glob(f"v{version}/*.npu"))


def test_the_stored_programs_use_every_command_that_a_tflite_model_can():
    header = (CHECKOUT / "include/hw/commands.h").read_text()
    opcodes = {name.lower() for name in re.findall(r"\tNPU_OP_(\w+) =", header)}
    listings = "".join(npu("inspect", program).stdout for program in PROGRAMS)
    assert opcodes - set(re.findall(r"\w+", listings.lower())) <= {"nop", "block_matmul"}


def test_a_stored_configuration_compiles_its_model(tmp_path):
    program = tmp_path / "layers.npu"
    npu("compile", STORED / "v1/layers.yaml", "-o", program)
    case = case_of(STORED / "v1/layers.npu")
    case.content = program.read_bytes()
    case.check_in_process(tmp_path, sim="sram=64K")


def test_stored_c_source_links_with_the_example(tmp_path):
    program, libraries = tmp_path / "embedded", BIN.parent / "lib"
    sources = [CHECKOUT / "examples/embedded.c", STORED / "v1/emitted.c.txt"]
    link = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lnpu-umd"]
    subprocess.run(
        ["cc", f"-I{CHECKOUT}/include", "-xc", *sources, *link, "-o", program], check=True
    )
    case = case_of(STORED / "v1/lookup.npu")
    given = b"".join(array.tobytes() for array in case.samples[0])
    result = subprocess.run([program], input=given, stdout=subprocess.PIPE, check=True)
    assert result.stdout == b"".join(array.tobytes() for array in case.expected[0])
