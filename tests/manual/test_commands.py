# SPDX-License-Identifier: MIT
"""Each page's commands succeed, and print what the page shows."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from pages import CHECKOUT, blocks

TEFLON = Path(os.environ["NPU_TEFLON"])
# What runs this test.
TEST_COMMAND = "./dev test --all"


@pytest.fixture
def folder(tmp_path):
    """Looks like the top of the checkout, but keeps what the commands write."""
    if Path(os.environ["NPU_BUILD"]).resolve() != CHECKOUT / "build":
        pytest.skip("the manual's commands are for build/")
    for name in ("build", "dev", "examples", "include"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    return tmp_path


def follow(page, folder):
    script = "".join(blocks(page, "sh")).replace(TEST_COMMAND, ":")
    ours = ("NPU_DEVICE", "NPU_SIM", "PYTHONPATH")
    env = {key: value for key, value in os.environ.items() if key not in ours}
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    result = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, text=True, **streams)
    assert result.returncode == 0, result.stdout
    rest = result.stdout
    for shown in blocks(page, ""):
        before, found, rest = rest.partition(shown.rstrip("\n"))
        assert found, f"{page} shows\n{shown}but the commands printed\n{before}"
    return result.stdout


def test_the_readme(folder):
    (folder / "model.tflite").symlink_to(TEFLON / "mobilenet_v1_1.0_224_quant.tflite")
    (folder / "labels.txt").symlink_to(TEFLON / "labels_mobilenet_quant_v1_224.txt")
    (folder / "picture.jpg").symlink_to(os.environ["NPU_DEMO_PICTURE"])
    printed = follow("README.md", folder)
    # The demo, and then the one command with labels and the one in a guest.
    assert (printed.count("military uniform"), printed.count("ran on /dev/accel/accel0")) == (2, 2)
    assert TEST_COMMAND in blocks("README.md", "sh")[0]
    assert TEST_COMMAND in (CHECKOUT / ".ci/run").read_text().splitlines()


def test_getting_started(folder):
    assert re.search("npu: .*job", follow("docs/guides/getting-started.md", folder))


def test_writing_a_stream(folder):
    (folder / "brighten.c").write_text("".join(blocks("docs/guides/writing-a-stream.md", "c")))
    assert follow("docs/guides/writing-a-stream.md", folder).count("100 155 255 255\n") == 2
