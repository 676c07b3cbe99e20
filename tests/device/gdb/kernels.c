// SPDX-License-Identifier: MIT
// What the tests debug. They find a line by its comment.
#include <npu/kernel.h>

static float affine(float value, float scale) {
    const float product = value * scale;  // in affine
    return product + 1;
}

NPU_KERNEL(scale, (const float* x, float* y, int n, int n_start, float alpha),
           "x[n] -> y[n]; cut n; alpha = 2.5") {
    int done = 0;  // first
    for (int i = 0; i < n; ++i) {
        const float value = affine(x[i], alpha);  // call
        y[i] = value;                             // store
        ++done;
    }
    assert(done == n);  // last
}

NPU_KERNEL(twice, (const float* x, float* y), "x[8] -> y[8]") {
    __asm__ volatile("vsetivli zero, 8, e32, m1, ta, ma; vle32.v v8, (%0)" : : "r"(x));
    __asm__ volatile("vfadd.vv v9, v8, v8");  // vectors
    __asm__ volatile("vse32.v v9, (%0)" : : "r"(y) : "memory");
}

#define CALL_AT(label, service)                                        \
    __asm__ volatile("li a7, %0; .globl " #label "; " #label ": ecall" \
                     :                                                 \
                     : "i"(service)                                    \
                     : "a0", "a1", "a7", "memory")

// The cores race for one word, so the result shows the order in which they ran. The labels are on
// instructions that have to wait for other cores.
NPU_KERNEL(race, (const float* x, float* y, int32_t* word),
           "x[8] -> y[8]; scratch word[1]; all cores") {
    volatile int32_t* shared = word;
    if (npu_core() == 0) {
        *shared = 0;
    }
    npu_barrier();
    for (int i = 0; i < 3; ++i) {
        for (int delay = 0; delay < 40 * (npu_cores() - npu_core()); ++delay) {
        }
        int32_t found;
        __asm__ volatile(".globl at_load; at_load: lw %0, (%1)" : "=r"(found) : "r"(shared));
        *shared = found * 5 % 100003 + npu_core();  // races
    }
    CALL_AT(at_call, NPU_SERVICE_CYCLES);
    CALL_AT(at_barrier, NPU_SERVICE_BARRIER);
    y[npu_core()] = y[npu_core() + 4] = *shared;  // after the barrier
}

// A division takes many cycles, so the budget ends after few instructions.
#define SLOW_LOOP "1: .rept 16; div zero, zero, zero; .endr; j 1b"

static void go_wrong(int how, const float* x) {
    switch (how) {
    case 0: *(volatile int*)16 = 0; break;                // wild store
    case 1: (void)*(volatile int*)((char*)x + 1); break;  // misaligned load
    case 2: __asm__ volatile("unimp"); break;             // illegal instruction
    case 3: assert(how != 3); break;                      // failed assertion
    default: __asm__ volatile(SLOW_LOOP);                 // endless loop
    }
}

NPU_KERNEL(fail, (const float* x, float* y, int n, int how),
           "x[n] -> y[n]; cut n; budget 100 * n") {
    go_wrong(how, x);  // goes wrong
}
