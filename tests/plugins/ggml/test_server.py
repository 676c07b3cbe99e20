# SPDX-License-Identifier: MIT
"""llama-server and llama-cli give the CPU's answers."""

import contextlib
import http.client
import json
import os
import re
import signal
import subprocess
import time

import pytest
from llama_programs import (
    BUILD,
    ON_CPU,
    STRICT,
    assert_whole_model_on_device,
    model_options,
    run,
    work_in,
)

PROMPTS = ["Once upon a time", "Tom had a red ball and", "The little dog", "One day, Lily saw a"]
TOKENS = 48
# The batches depend on when the requests come, so nothing may round.
EXACT = ("-fa", "off", "-ctk", "f32", "-ctv", "f32")


@contextlib.contextmanager
def server(model, log, env, *options):
    """The process, and the port that it chose, once the model is loaded."""
    command = [BUILD / "bin/llama-server", *model_options(model), *options]
    command += ["--host", "127.0.0.1", "--port", 0, "--parallel", len(PROMPTS), "-c", 1024]
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, command)), env={**os.environ, **env}, stdout=file, stderr=file
        )
    try:
        deadline = time.monotonic() + 300
        ready = r"listening on http://127\.0\.0\.1:(\d+)"
        while not (found := re.search(ready, text := log.read_text(errors="replace"))):
            assert process.poll() is None and time.monotonic() < deadline, text[-4000:]
            time.sleep(0.05)
        yield process, int(found[1])
        process.terminate()
        assert process.wait(300) == 0
    finally:
        process.kill()
        process.wait()


def answers(model, log, env, *options):
    with server(model, log, env, *options) as (process, port):
        connections = [http.client.HTTPConnection("127.0.0.1", port, timeout=300) for _ in PROMPTS]
        # So that it finds all of the requests waiting.
        process.send_signal(signal.SIGSTOP)
        for connection, prompt in zip(connections, PROMPTS, strict=True):
            request = {"prompt": prompt, "n_predict": TOKENS, "temperature": 0, "ignore_eos": True}
            connection.request("POST", "/completion", json.dumps(request))
        process.send_signal(signal.SIGCONT)
        replies = [json.load(connection.getresponse()) for connection in connections]
        for connection in connections:
            connection.close()
    assert [reply.get("tokens_predicted") for reply in replies] == [TOKENS] * len(PROMPTS), replies
    return [reply["content"] for reply in replies]


@pytest.mark.parametrize(
    "options",
    [("--no-kv-unified", *EXACT), ("--kv-unified", *EXACT), ("-ctk", "f32", "-ctv", "f32")],
    ids=["a cache for each", "one cache", "fused attention"],
)
def test_the_server_answers_four_requests_at_once(stories, tmp_path, options):
    expected = answers(stories, tmp_path / "cpu.log", ON_CPU, *options)
    assert len(set(expected)) == len(PROMPTS)
    assert answers(stories, tmp_path / "npu.log", STRICT, *options) == expected
    log = (tmp_path / "npu.log").read_text(errors="replace")
    assert_whole_model_on_device(log)
    # One after another, they would take a job for each token.
    assert TOKENS <= work_in(log).jobs < len(PROMPTS) * TOKENS


def test_the_chat_program_answers_a_prompt(stories, tmp_path):
    (tmp_path / "plain.jinja").write_text("{% for m in messages %}{{ m.content }}{% endfor %}")
    command = ["llama-cli", *model_options(stories), *EXACT, "--single-turn", "--simple-io"]
    command += ["--chat-template-file", tmp_path / "plain.jinja", "--temp", 0, "-n", 24]

    def answer(env):
        result = run(*command, "-p", PROMPTS[0], env=env)
        return re.search(r"there was a little girl.*", result.stdout)[0], result.stderr

    (expected, _), (got, log) = answer(ON_CPU), answer(STRICT)
    assert got == expected
    assert_whole_model_on_device(log)
    assert work_in(log).jobs >= 24
