# SPDX-License-Identifier: MIT
"""The checking mode names the line of each mistake that the hardware lets pass."""

import re

import numpy as np
import pytest

import npu_stack as npu

SOURCE = r"""
#include <npu/kernel.h>
#include <string.h>

#define CUT "x[n] -> y[n]; cut n"
#define SHARED "x[n] -> y[n]; all cores; scratch t[n]"

NPU_KERNEL(reads_one_more, (const float* x, float* y, int n), CUT) {
    for (int i = 0; i < n; ++i) y[i] = x[i + 1];  // at reads_one_more
}

NPU_KERNEL(writes_its_input, (const float* x, float* y, int n), CUT) {
    memcpy(y, x, 4 * n);
    ((float*)x)[3] = 0;  // at writes_its_input
}

NPU_KERNEL(accumulates, (const float* x, float* y, int n), CUT) {
    for (int i = 0; i < n; ++i) y[i] += x[i];  // at accumulates
}

NPU_KERNEL(stops_short, (const float* x, float* y, int n), CUT) {
    memcpy(y, x, 4 * n - 4);
}  // at stops_short

NPU_KERNEL(lacks_a_barrier, (const float* x, float* y, float* t, int n), SHARED) {
    for (int i = npu_core(); i < n; i += npu_cores()) t[i] = 0;
    npu_barrier();
    if (npu_core() == 0) {
        memcpy(t, x, 4 * n);  // and lacks_a_barrier
    } else if (npu_core() == 1) {
        while (npu_cycles() < 5000) {}
        memcpy(y, t, 4 * n);  // at lacks_a_barrier
    }
}

NPU_KERNEL(lacks_a_wait, (NPU_MEMORY(const float) x, float* y, int n), CUT) {
    npu_load(y, x, 0, 4 * n);  // and lacks_a_wait
    y[0] += 1;                 // at lacks_a_wait
}

NPU_KERNEL(loads_twice, (NPU_MEMORY(const float) x, float* y, float* t, int n), SHARED) {
    if (npu_core() == 0) {
        npu_wait(npu_load(t, x, 0, 4 * n));  // and loads_twice
    } else if (npu_core() == 1) {
        while (npu_cycles() < 5000) {}
        npu_wait(npu_load(t + 8, x, 0, 4));  // at loads_twice
    }
}

NPU_KERNEL(loads_over_it, (NPU_MEMORY(const float) x, float* y, float* t, int n), SHARED) {
    if (npu_core() == 0) {
        t[n / 2] = 1;  // and loads_over_it
    } else if (npu_core() == 1) {
        while (npu_cycles() < 5000) {}
        npu_wait(npu_load(t, x, 0, 4 * n));  // at loads_over_it
    }
}

NPU_KERNEL(loads_too_much, (NPU_MEMORY(const float) x, float* y, int n, int n_start), CUT) {
    npu_wait(npu_load(y, x, 0, 4 * n + (n_start == 0)));  // at loads_too_much
}
"""
X = np.arange(256, dtype=np.float32)


@pytest.fixture(scope="module")
def elf():
    return npu.Kernel(SOURCE, "accumulates").to_bytes()


def line_with(mark):
    return SOURCE[: SOURCE.index(mark)].count("\n") + 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("reads_one_more", "read .*byte 256 of this tile of 'x'.* outside its parts"),
        ("writes_its_input", "wrote to .*byte 12 of this tile of 'x'.* outside its parts"),
        ("accumulates", "read .*byte 0 of this tile of 'y'.* unwritten"),
        ("stops_short", "left unwritten .*byte 252 of this tile of 'y'"),
        ("lacks_a_barrier", "is in a race for .* 't'.* with core 0 at .*:{other};"),
        ("loads_twice", "is in a race for .* 't'.* with core 0 at .*:{other};"),
        ("loads_over_it", "is in a race for .*byte 512 .* 't'.* with core 0 at .*:{other};"),
        ("lacks_a_wait", "race for .* 'y'.* with the command that it issued at .*:{other};"),
        ("loads_too_much", "wrote to .*byte 256 of this tile of 'y'.* outside its parts"),
    ],
)
def test_a_mistake_fails_the_job_only_in_the_checking_mode(elf, name, words):
    assert npu.Kernel(elf, name, device="sim:check=off")(X).shape == X.shape
    with pytest.raises(npu.Error) as caught:
        npu.Kernel(elf, name, device="sim:check=on")(X)
    other = line_with(f"// and {name}") if "{other}" in words else 0
    place = rf":{line_with(f'// at {name}')}: the kernel {name} "
    assert re.search(f"{place}.*{words.format(other=other)}", str(caught.value))
