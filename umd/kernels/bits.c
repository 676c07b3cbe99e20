// SPDX-License-Identifier: MIT
// Work on bits that no engine has a function for.
#include <npu/kernel.h>
#include <string.h>

// The sample only gives the output its type. An element has `size` bytes.
NPU_KERNEL(copy_bits, (const void* sample, const void* x, void* y, int n, int size),
           "sample[], x[n...] -> y[n...]; cut n by 64; budget 256 * (n + 64)") {
    (void)sample;
    memcpy(y, x, n * size);
}

NPU_KERNEL(integer_power, (const int64_t* bases, const int64_t* exponents, int64_t* powers, int n),
           "bases[n...], exponents[n...] -> powers[n...]; cut n; budget 4096 * (n + 1)") {
    for (int i = 0; i < n; ++i) {
        uint64_t square = bases[i];
        uint64_t power = exponents[i] >= 0 || bases[i] == 1 || bases[i] == -1;
        for (uint64_t bits = exponents[i]; bits != 0 && power != 0; bits >>= 1) {
            power *= bits & 1 ? square : 1;
            square *= square;
        }
        powers[i] = (int64_t)power;
    }
}
