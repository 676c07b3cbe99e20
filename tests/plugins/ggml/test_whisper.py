# SPDX-License-Identifier: MIT
"""whisper.cpp, with the backend that npu-ggml-backend builds for its own, older ggml."""

import json
import re
import subprocess
import wave

import pytest
from llama_programs import CACHE, ON_CPU, STRICT, run, work_in
from places import CHECKOUT

SOURCE = CACHE / "whisper-source"
RECORDING = SOURCE / "samples/jfk.wav"
SPOKEN = "ask not what your country can do for you"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """It has the backend, under the name that the example looks for."""
    made = tmp_path_factory.mktemp("whisper")
    backend = made / "libggml-npu-whisper.so"
    printed = run("npu-ggml-backend", SOURCE, "-o", backend, env={}).stdout
    assert printed == f"export GGML_BACKEND_PATH={backend}\n"
    return made


@pytest.fixture(scope="module")
def no_cpu(folder):
    """With this, a program exits with 99 if ggml's CPU backend is given anything to compute."""
    source = b"#include <unistd.h>\nint ggml_graph_compute(void) { _exit(99); }"
    library = folder / "no-cpu.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, check=True)
    env = {"LD_PRELOAD": str(library)}
    transcribe(env=ON_CPU | env, status=99)
    return env


@pytest.fixture(scope="module")
def on_npu(folder, no_cpu):
    return STRICT | no_cpu | {"GGML_BACKEND_PATH": str(folder / "libggml-npu-whisper.so")}


def transcribe(*options, env, kind="F16", recording=RECORDING, status=0):
    model = CACHE / f"whisper-ggml/{kind}.bin"
    command = [CACHE / "whisper/whisper-cli", "-m", model, "-f", recording, "-t", 1, *options]
    return run(*command, env=env, status=status)


def assert_same_transcript(on_npu, *options, **which):
    result = transcribe(*options, env=on_npu, **which)
    assert result.stdout == transcribe(*options, env=ON_CPU, **which).stdout
    assert SPOKEN in result.stdout
    return result


@pytest.mark.parametrize(
    "options",
    [(), ("--beam-size", 1), ("--audio-ctx", 750), ("--language", "auto"), ("--prompt", "Hello.")],
    ids=["beams", "greedy", "short context", "detected language", "prompt"],
)
def test_the_transcript_is_the_cpus_and_tokens_share_programs(on_npu, options):
    work = work_in(assert_same_transcript(on_npu, *options).stderr)
    assert work.macs > 5e9
    assert work.jobs > 25
    assert work.programs <= 10


@pytest.mark.parametrize("kind", ["Q8_0", "Q5_1"])
def test_quantized_models(on_npu, kind):
    assert_same_transcript(on_npu, "--no-timestamps", kind=kind)


def test_unfused_attention(on_npu):
    assert_same_transcript(on_npu, "--no-flash-attn", "--beam-size", 1)


def test_the_times_of_tokens(on_npu, tmp_path):
    def times(env):
        options = "--no-flash-attn", "--dtw", "tiny", "--beam-size", 1, "--output-json-full"
        transcribe(*options, "--output-file", tmp_path / "out", env=env)
        segments = json.loads((tmp_path / "out.json").read_text())["transcription"]
        return [(token["text"], token["t_dtw"]) for each in segments for token in each["tokens"]]

    expected = times(ON_CPU)
    assert len({time for _, time in expected}) > 15
    # whisper.cpp filters the alignment on the CPU, whatever the backend.
    assert times(on_npu | {"LD_PRELOAD": ""}) == expected


def test_a_recording_of_several_windows(on_npu, tmp_path):
    with wave.open(str(RECORDING)) as once, wave.open(str(tmp_path / "long.wav"), "w") as long:
        long.setparams(once.getparams())
        speech = once.readframes(once.getnframes())
        long.writeframes(speech.ljust(30 * once.getframerate() * once.getsampwidth(), b"\0"))
        long.writeframes(speech)
    options = "--beam-size", 1, "--no-timestamps"
    result = assert_same_transcript(on_npu, *options, recording=tmp_path / "long.wav")
    assert result.stdout.count(SPOKEN) == 2
    assert int(re.search(r"encode time = .* / +(\d+) runs", result.stderr)[1]) > 1


def test_a_fault_gives_an_error_and_no_text(on_npu):
    result = transcribe(env=on_npu | {"NPU_SIM": "threads=1,fault=dma-error@8"}, status=10)
    assert "ggml-npu: cannot run the graph: " in result.stderr
    assert result.stdout.strip() == ""


def test_each_program_refuses_the_others_backend_and_names_the_command(on_npu):
    for_whisper = {"GGML_BACKEND_PATH": on_npu["GGML_BACKEND_PATH"]}
    listed = run("llama-completion", "--list-devices", env=STRICT | for_whisper)
    assert "NPU0" not in listed.stdout
    for log in (listed.stderr, transcribe("--help", env=STRICT).stderr):
        assert "ggml 0.13.1" in log
        assert "run `npu-ggml-backend SOURCE`" in log


def test_the_example_goes_from_a_recording_to_text_in_the_guest(folder):
    example = [CHECKOUT / "examples/whisper_in_vm.sh", RECORDING, CACHE / "whisper-tiny"]
    result = subprocess.run(
        example, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr[-4000:]
    assert SPOKEN in result.stdout
    assert work_in(result.stderr).device == "/dev/accel/accel0"
