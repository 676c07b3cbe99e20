# SPDX-License-Identifier: MIT
"""Runs a kernel of kernels.c with `npu run`, and gdb-multiarch beside it."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tflite_builder import ModelBuilder

BUILD = Path(os.environ["NPU_BUILD"])
NPU = BUILD / "bin/npu"
FIRMWARE = BUILD / "firmware/npu.elf"
KERNELS = BUILD / "tests/device/gdb/kernels.elf"
SOURCE = Path(__file__).with_name("kernels.c")
PATIENCE = 600


def line(comment):
    """The place in kernels.c that has this comment."""
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    return f"kernels.c:{next(n for n, text in lines if text.endswith(f'// {comment}'))}"


def model_command(folder, kernel="scale", size=1024, **attributes):
    """It gives the kernel 0, 1, 2 and so on, and leaves the result in `folder`."""
    builder = ModelBuilder()
    x, y = builder.input(np.float32, [size]), builder.tensor(np.float32, [size])
    builder.operator(kernel, [x], [y], **attributes)
    (folder / "model.tflite").write_bytes(builder.build([y]))
    np.save(folder / "x.npy", np.arange(size, dtype=np.float32))
    return [NPU, "run", "model.tflite", "--kernels", KERNELS, "-i", "x.npy", "-o", "."]


def scaled():
    """What `scale` should give."""
    return np.arange(1024, dtype=np.float32) * 2.5 + 1


def gdb(symbols, *commands):
    words = ["gdb-multiarch", "-nx", "-batch", symbols]
    for command in commands:
        words += ["-ex", command]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(words, text=True, timeout=PATIENCE, **streams).stdout


def assert_shows(text, *patterns):
    """Each pattern is found after the one before it."""
    rest = text
    for pattern in patterns:
        found = re.search(pattern, rest)
        assert found, f"{pattern!r} is missing, or out of order, in:\n{text}"
        rest = rest[found.end() :]


@dataclass
class Ending:
    status: int
    text: str
    folder: Path

    @property
    def output(self):
        assert self.status == 0, self.text
        return np.load(self.folder / "output_0.npy")

    @property
    def cycles(self):
        return int(re.search(r"(\d+) modelled cycles", self.text)[1])


class Host:
    """A process with a device in it. It is killed if the test leaves it running."""

    def __init__(self, command, folder, **variables):
        self._folder = folder
        self._text = ""
        self._process = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            text=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()

    def attach_command(self):
        """Waits until the device says how to attach."""
        for text in self._process.stdout:
            self._text += text
            if found := re.search(r"waiting for gdb: (target remote 127\.0\.0\.1:\d+)$", text):
                return found[1]
        raise AssertionError(f"the device did not wait for gdb:\n{self._text}")

    def finish(self):
        text = self._text + self._process.stdout.read()
        return Ending(self._process.wait(), text, self._folder)


def in_process(folder, settings="gdb=0", **model):
    return Host(model_command(folder, **model), folder, NPU_DEVICE="sim", NPU_SIM=settings)


def debug(folder, *commands, symbols=KERNELS, **model):
    """What gdb printed, and how the run ended."""
    with in_process(folder, **model) as host:
        return gdb(symbols, host.attach_command(), *commands), host.finish()
