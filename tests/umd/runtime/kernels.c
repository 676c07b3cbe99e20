// SPDX-License-Identifier: MIT
// A comment "at NAME" marks the line on which the kernel of that name goes wrong.
#include <npu/kernel.h>
#include <string.h>

#define ELEMENTWISE "x[n] -> y[n]; cut n"

// y = x + 2 * rounds, with all kinds of state alive for long enough to be preempted.
NPU_KERNEL(count_up, (const float* x, float* y, int n, int rounds),
           "x[n] -> y[n]; cut n; budget 1000 * n * rounds") {
    static int ones = 1;
    volatile float on_stack = 0;
    memcpy(y, x, n * sizeof *y);
    for (int round = 0; round < rounds; ++round) {
        on_stack += ones;
        for (int i = 0; i < n; ++i) {
            y[i] += 1;
        }
        if (round % 64 == 0) {
            npu_barrier();
        }
    }
    for (int i = 0; i < n; ++i) {
        y[i] += on_stack;
    }
}

// Every core adds to the same elements, with nothing to order them.
NPU_KERNEL(race, (const float* x, float* y, int n), "x[n] -> y[n]; all cores") {
    volatile float* shared = y;
    if (npu_core() == 0) {
        memcpy(y, x, n * sizeof *y);
    }
    npu_barrier();
    for (int i = 0; i < 200000; ++i) {
        shared[i * (npu_core() + 1) % n] = shared[i % n] / 2 + npu_core();
    }
}

NPU_KERNEL(spin, (const float* x, float* y, int n), ELEMENTWISE) {
    // clang-format off
    for (;;) {}  // at spin
    // clang-format on
}

NPU_KERNEL(trap, (const float* x, float* y, int n), ELEMENTWISE) {
    __builtin_trap();  // at trap
}

NPU_KERNEL(deadlock, (const float* x, float* y, int n), ELEMENTWISE) {
    if (npu_core() != 2) {
        npu_barrier();  // at deadlock
    }
}

NPU_KERNEL(null_read, (const float* x, float* y, int n), ELEMENTWISE) {
    const float* volatile nowhere = NULL;
    y[0] = *nowhere;  // at null_read
}

NPU_KERNEL(stray, (const float* x, float* y, int n), ELEMENTWISE) {
    y[1 << 20] = x[0];  // at stray
}

NPU_KERNEL(stray_in_library, (const float* x, float* y, int n), ELEMENTWISE) {
    memmove(y, x, n << 20);  // at stray_in_library
}

NPU_KERNEL(wild_jump, (const float* x, float* y, int n), ELEMENTWISE) {
    ((void (*)(void))y)();  // at wild_jump
}

NPU_KERNEL(firmware_read, (const float* x, float* y, int n), ELEMENTWISE) {
    y[0] = *(const float*)0x00100000;  // at firmware_read
}

NPU_KERNEL(asserts, (const float* x, float* y, int n), ELEMENTWISE) {
    assert(n < 0);  // at asserts
}

NPU_KERNEL(overflow, (const float* x, float* y, int n), ELEMENTWISE) {
    volatile float large[20000];
    large[n] = x[0];  // at overflow
    y[0] = large[n];
}

NPU_KERNEL(bad_region, (const float* x, float* y, int n), ELEMENTWISE) {
    npu_load(y, (npu_memory){1000, 0}, 0, 4);  // at bad_region
}

NPU_KERNEL(write_weights, (const float* x, float* y, int n), ELEMENTWISE) {
    npu_store((npu_memory){0, 0}, 0, x, 4);  // at write_weights
}

NPU_KERNEL(bad_command, (const float* x, float* y, int n), ELEMENTWISE) {
    npu_matmul(y, y, x, 1, 4, 4, false);  // at bad_command
}

NPU_KERNEL(nested_launch, (const float* x, float* y, int n), ELEMENTWISE) {
    static const struct npu_cmd_launch launch = {.header = {NPU_OP_LAUNCH, sizeof launch}};
    npu_issue(&launch);  // at nested_launch
}
