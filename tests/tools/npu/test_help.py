# SPDX-License-Identifier: MIT
"""What the commands say about their own command lines."""

import re
import shlex

import numpy as np
import pytest
from cli_support import BUILD, NPU, assert_refused, execute, npu, write_model
from places import CHECKOUT

VERSION = re.search(r"VERSION ([0-9.]+) LANG", (CHECKOUT / "CMakeLists.txt").read_text())[1]
COMMANDS = ["run", "bench", "profile", "compile", "cc", "inspect", "ops", "info", "top", "doctor"]
COMMANDS += ["quantize", "samples"]
PROGRAMS = [[NPU], *([NPU, name] for name in COMMANDS)]
PROGRAMS += [[BUILD / "bin/npu-vm"], [BUILD / "bin/npu-vfio-user"], [CHECKOUT / "dev"]]


@pytest.mark.parametrize("words", PROGRAMS, ids=lambda words: " ".join([words[0].name, *words[1:]]))
def test_each_has_a_version_and_examples_and_shows_nothing_of_its_parser(words):
    assert execute(*words, "--version").stdout == f"{VERSION}\n"
    page = execute(*words, "--help").stdout
    assert re.search(rf"xamples:\n  \$ (\./)?{words[0].name} ", page)
    assert not re.search(r"TEXT|REQUIRED|Excludes|Needs:|\{false\}|Positionals", page)


def test_the_examples_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = [line for name in COMMANDS for line in re.findall(r"\$ npu (.*)", npu(name, "-h"))]
    assert len(examples) > len(COMMANDS)
    for example in examples:
        assert execute(NPU, *shlex.split(example)).returncode != 2, example


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rnu", "there is no command 'rnu'; did you mean run?"),
        ("prof model", "did you mean profile?"),
        ("xyzzy", "there is no command 'xyzzy'; see `npu --help`"),
        ("run model --jsn", "there is no option --jsn; did you mean --json?"),
        ("run --lables=x model", "there is no option --lables; did you mean --labels?"),
        ("run model picture", "'picture' follows no option"),
        ("run --top 0 -- model", "--top: Value 0 not in range"),
        ("run model --top", "--top needs a value"),
        ("run model --top 1 --top 2", "--top takes one value only"),
    ],
)
def test_a_slip_is_named(words, message):
    assert_refused(execute(NPU, *words.split()), message, status=2)


def test_ops_takes_a_name_as_any_framework_spells_it():
    def kinds(*words):
        return re.findall(r"^(\w+) \(", npu("ops", *words), re.M)

    assert kinds("arg_max") == kinds("ARG_MAX") == kinds("ArgMax") == ["arg_max"]
    assert kinds("arg") == [kind for kind in kinds() if "arg" in kind] != []
    assert npu("ops", "softmax") in npu("ops")
    assert_refused(execute(NPU, "ops", "sofmax"), "did you mean softmax?")


def test_a_bad_device_key_gets_one_message_wherever_it_is_given(tmp_path):
    model = write_model(tmp_path / "m.tflite", np.float32, (1, 4))
    (tmp_path / "m.yaml").write_text("model: m.tflite\noutput: m.npu\ntarget:\n  srma: 1M\n")
    attempts = [
        execute(NPU, "info", NPU_SIM="srma=1M"),
        execute(NPU, "info", "--device", "sim:srma=1M"),
        execute(NPU, "compile", model, "--target", "srma=1M", "-o", tmp_path / "m.npu"),
        execute(NPU, "compile", tmp_path / "m.yaml"),
        execute(NPU, "profile", model, "--sweep", "srma=1M,2M"),
        execute(BUILD / "bin/npu-vm", "--npu", "srma=1M"),
        execute(BUILD / "bin/npu-vfio-user", "--socket", tmp_path / "s", "--npu", "srma=1M"),
    ]
    keys = "sram, macs, cores, clock, bandwidth, threads, simd, check, trace, gdb or fault"
    message = f"unknown key 'srma': use {keys}"
    for done in attempts:
        assert (done.returncode != 0, done.stderr.endswith(f": {message}\n")) == (True, True), done
