// SPDX-License-Identifier: MIT
// Each of the commands that <npu/kernel.h> has a function for.
#include <npu/kernel.h>

NPU_KERNEL(copy, (NPU_MEMORY(const float) x, NPU_MEMORY(float) y, float* t, int n),
           "x[n] -> y[n]; scratch t[n]") {
    const uint32_t first = n / 3 * sizeof *t;
    const uint32_t rest = n * sizeof *t - first;
    npu_load(t, x, 0, first);
    npu_load(t + n / 3, x, first, rest);
    npu_store(y, first, t + n / 3, rest);
    npu_wait(npu_store(y, 0, t, first));
}

// The two halves of each row change places.
NPU_KERNEL(swap, (NPU_MEMORY(const float) x, NPU_MEMORY(float) y, float* t, int m, int n),
           "x[m, n] -> y[m, n]; scratch t[m, n]") {
    const uint32_t half = n / 2 * sizeof *t;
    for (uint32_t from = 0; from <= half; from += half) {
        npu_load_rows(t, x, from, half, m, 2 * half);
        npu_store_rows(y, half - from, t, half, m, 2 * half);
    }
    assert(npu_load_rows(t, x, 0, half, 0, 0) == 0 && npu_store_rows(y, 0, t, 0, m, 0) == 0);
}

NPU_KERNEL(gather,
           (NPU_MEMORY(const float) table, const int32_t* at, float* y, int rows, int n, int m),
           "table[rows, n], at[m] -> y[m, n]") {
    assert(npu_gather_rows(y, table, rows, n * sizeof *y, at, 0) == 0);
    npu_wait(npu_gather_rows(y, table, rows, n * sizeof *y, at, m));
}

NPU_KERNEL(twice_the_product, (const float* a, const float* b, float* c, int m, int k, int n),
           "a[m, k], b[k, n] -> c[m, n]") {
    npu_matmul(c, a, b, m, k, n, false);
    npu_wait(npu_matmul(c, a, b, m, k, n, true));
    npu_wait(npu_matmul(c, a, b, m, 0, n, false));
}

NPU_KERNEL(count_cores, (const int32_t* x, int32_t* y, int32_t* t),
           "x[1] -> y[2]; scratch t[16]; all cores") {
    const uint64_t start = npu_cycles();
    t[npu_core()] = x[0] << npu_core();
    npu_barrier();
    assert(npu_cycles() > start);
    if (npu_core() == 0) {
        y[0] = npu_cores();
        y[1] = 0;
        for (int core = 0; core < npu_cores(); ++core) {
            y[1] += t[core];
        }
    }
}
