# SPDX-License-Identifier: MIT
"""The compiler's memory at ten times the layers or the weights. `./dev bench scaling` has times."""

import subprocess
import sys

import numpy as np
import pytest
from harness import BIN
from tflite_builder import ModelBuilder

MIB = 2**20


def dense(builder, x, seed):
    width = x.shape[1]
    values = np.random.default_rng(seed).integers(-127, 128, [width, width], np.int8)
    inputs = [x, builder.constant(values, 0.001), None]
    y = builder.tensor(np.int8, x.shape, 0.1)
    return builder.operator("FULLY_CONNECTED", inputs, [y], "FullyConnected")


def stack(builder, layers, width):
    x = builder.input(np.int8, [1, width], 0.1)
    for layer in range(layers):
        x = dense(builder, x, layer)
    return x


def branches(builder, count):
    x = builder.input(np.int8, [1, 16], 0.1)
    parts = [dense(builder, x, branch) for branch in range(count)]
    y = builder.tensor(np.int8, [count, 16], 0.1)
    return builder.operator("CONCATENATION", parts, [y], "Concatenation", axis=0)


def pictures(builder, layers):
    """Each is larger than SRAM, so they run in stripes."""
    x = builder.input(np.int8, [1, 256, 256, 8], 0.1)
    for _ in range(layers):
        x = builder.operator("RELU", [x], [builder.tensor(np.int8, x.shape, 0.1)])
        x = builder.operator("ABS", [x], [builder.tensor(np.int8, x.shape, 0.1)])
    return x


FAMILIES = {
    "layers": lambda builder, times: stack(builder, 1000 * times, 16),
    "weights": lambda builder, times: stack(builder, 10, int(950 * times**0.5)),
    "branches": lambda builder, times: branches(builder, 500 * times),
    "stripes": lambda builder, times: pictures(builder, 100 * times),
}


def peak_bytes(make, path):
    builder = ModelBuilder()
    path.write_bytes(builder.build([make(builder)]))
    # A process starts with its parent's peak, so a small one stands between.
    probe = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=2);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [BIN / "npu", "run", path, "--device", "sim:sram=256K,threads=1"]
    return 1024 * int(subprocess.check_output([sys.executable, "-S", "-c", probe, *command]))


@pytest.mark.parametrize("family", FAMILIES)
def test_peak_memory_grows_in_proportion_and_stays_under_four_times_the_model(family, tmp_path):
    path = tmp_path / "m.tflite"
    empty = peak_bytes(lambda builder: stack(builder, 1, 16), path)
    one, ten = (peak_bytes(lambda b, n=n: FAMILIES[family](b, n), path) for n in (1, 10))
    assert ten < 4 * path.stat().st_size + 64 * MIB
    # `empty` is no lower than the probe's own peak, so the small models must stand well above that.
    assert ten - empty < 12 * (one - empty + MIB)
