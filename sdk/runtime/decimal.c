// SPDX-License-Identifier: MIT
#include "decimal.h"

#include "formats.h"

// Sets the number to itself * factor + carry, where both are at most 2^28.
static void multiply(struct decimal* number, uint32_t factor, uint32_t carry) {
    int i = 0;
    for (; i < number->count || carry != 0; ++i) {
        carry += i < number->count ? number->digits[i] * factor : 0;
        number->digits[i] = carry % 10;
        carry /= 10;
    }
    number->count = i;
}

void __npu_to_decimal(struct decimal* number, double value) {
    const struct number binary = unpack_double(value);
    number->count = 0;
    number->lowest = 0;
    if (binary.kind == ZERO) {
        return;
    }
    const int zeros = __builtin_ctzll(binary.significand);
    const uint64_t odd = binary.significand >> zeros;
    const int exponent = binary.exponent + zeros;
    multiply(number, 1, odd >> 28);
    multiply(number, 1 << 28, odd & 0xfffffff);

    // 2^-n is 5^n * 10^-n.
    const uint32_t base = exponent < 0 ? 5 : 2;
    number->lowest = exponent < 0 ? exponent : 0;
    for (int left = __builtin_abs(exponent); left > 0;) {
        uint32_t factor = 1;
        for (; left > 0 && factor * base <= 1 << 28; --left) {
            factor *= base;
        }
        multiply(number, factor, 0);
    }
}

void __npu_round_decimal(struct decimal* number, int place) {
    const int dropped = place - number->lowest;
    if (dropped <= 0) {
        return;
    }
    bool tips = digit_at(number, place) % 2 != 0;
    for (int i = 0; i < dropped - 1 && i < number->count && !tips; ++i) {
        tips = number->digits[i] != 0;
    }
    const bool up = digit_at(number, place - 1) + tips > 5;

    number->count = dropped < number->count ? number->count - dropped : 0;
    number->lowest = place;
    for (int i = 0; i < number->count; ++i) {
        number->digits[i] = number->digits[i + dropped];
    }
    multiply(number, 1, up);
}
