// SPDX-License-Identifier: MIT
#include <npu/kernel.h>
#include <string.h>

static const char kConstant[] = "a constant table";
static char variable[] = "a variable table";
static int counts[100];

NPU_KERNEL(look_up, (const uint8_t* x, uint8_t* y, uint8_t* t, int n),
           "x[n] -> y[n]; scratch t[n]; budget 100 * n") {
    memmove(t, x, n);
    for (int i = 0; i < n; ++i) {
        y[i] = kConstant[t[i] % 16] + variable[t[i] / 16]++ + counts[t[i] % 100]++;
    }
}
