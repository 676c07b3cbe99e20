# SPDX-License-Identifier: MIT
"""An untrained Llama writes the CPU's text. test_models.py has more, for the corpus's model."""

import pytest
from llama_programs import (
    BUILD,
    ON_CPU,
    STRICT,
    assert_whole_model_on_device,
    completion,
    run,
    work_in,
)

TOKENS = 40


@pytest.fixture(scope="module")
def command(seeded):
    # Its tokens are bytes, most of which are no text. Their scores are close, so nothing may round.
    exact = "-fa", "off", "-ctk", "f32", "-ctv", "f32"
    words = completion(seeded, TOKENS, "--grammar", f"root ::= [!-~]{{{2 * TOKENS}}}", *exact)
    return [word for word in words if word != "--ignore-eos"]  # which a grammar excludes


@pytest.fixture(scope="module")
def expected(command):
    text = run(*command, env=ON_CPU).stdout
    assert len(set(text.strip()[-TOKENS:])) > 8
    return text


def assert_generated(result, expected, device):
    assert result.stdout == expected
    assert_whole_model_on_device(result.stderr)
    work = work_in(result.stderr)
    assert (work.device, work.jobs, work.programs) == (device, TOKENS, 2)


def test_in_process(command, expected):
    assert_generated(run(*command, env=STRICT), expected, "sim")


def test_in_the_guest(command, expected):
    program, *options = command
    result = run("npu-vm", "--", BUILD / "bin" / program, *options, env=STRICT)
    assert_generated(result, expected, "/dev/accel/accel0")
