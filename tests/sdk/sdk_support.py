# SPDX-License-Identifier: MIT
"""What the tests of the SDK share."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np

BUILD = Path(os.environ["NPU_BUILD"])
NPU = BUILD / "bin/npu"
QEMU = ["qemu-riscv32", "-cpu", "rv32,v=true,vlen=1024,vext_spec=v1.0"]

LEAKY_RELU = """\
#include <npu/kernel.h>
NPU_KERNEL(leaky_relu, (const float* x, float* y, int n, float alpha),
           "x[n...] -> y[n...]; cut n; alpha = 0.1") {
    for (int i = 0; i < n; ++i) y[i] = x[i] < 0 ? alpha * x[i] : x[i];
}
"""


def kernel(body, before=""):
    """The source of a kernel with this body, on line 4 if `before` is one line."""
    head = 'NPU_KERNEL(k, (const float* x, float* y, int n), "x[n] -> y[n]")'
    return f"#include <npu/kernel.h>\n{before}\n{head} {{\n{body}\n}}\n"


def attempt(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)


def call(*command, **variables):
    done = attempt(*command, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sections(path):
    """The address, the size and whether it is allocated, by name."""
    row = r"\] (\S+) +\w+ +(\w{8}) \w+ (\w+) \w\w (...)"
    return {
        name: (int(address, 16), int(size, 16), "A" in flags)
        for name, address, size, flags in re.findall(row, call("readelf", "-SW", path))
    }


class Driver:
    """driver.c, as `npu cc` builds it with these flags."""

    def __init__(self, folder, *flags):
        self._program = folder / "driver.elf"
        sources = [Path(__file__).with_name(name) for name in ("driver.c", "loops.c")]
        for_linux = "-Wl,--entry=start,--no-nmagic,--no-rosegment"
        call(NPU, "cc", *sources, "-Werror", for_linux, *flags, "-o", self._program)
        self._program.chmod(0o755)

    def run(self, operation, records=b""):
        request = operation.encode().ljust(32, b"\0") + records
        command = [*QEMU, self._program]
        return subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True).stdout

    def map(self, operation, result_type, a, b=None):
        records = np.stack([a, a if b is None else b], axis=1)
        return np.frombuffer(self.run(operation, records.tobytes()), result_type)


def floats(dtype, count, seed=0):
    """Random bit patterns, which cover every exponent."""
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(seed).bytes(size), dtype)


def special_values(dtype):
    info = np.finfo(dtype)
    values = [0, 0.5, 1, 1.5, 2, 2.5, 3, 10, np.inf, np.nan, 1 + info.eps, 0.5 - info.eps / 4]
    values += [info.max, info.tiny, info.smallest_subnormal, info.tiny - info.smallest_subnormal]
    values += [1 / info.eps - 0.5, 1 / info.eps + 1, 2 / info.eps]
    return np.concatenate([np.array(values, dtype), -np.array(values, dtype)])


def all_pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def assert_same(found, expected, *inputs):
    """To the bit, except that all NaNs are alike."""
    wrong = (found != expected) | (np.signbit(found) != np.signbit(expected))
    wrong &= ~(np.isnan(found) & np.isnan(expected))
    assert not wrong.any(), [each[wrong][:5] for each in (*inputs, found, expected)]
