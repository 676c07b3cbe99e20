// SPDX-License-Identifier: MIT
// The exact decimal digits of a double.
#pragma once

#include "runtime.h"

struct decimal {
    int count;            // 0 for zero; otherwise the highest digit is not 0
    int lowest;           // digits[i] is worth 10^(lowest + i)
    uint8_t digits[768];  // a double has up to 767, and rounding may add one
};

// Of the magnitude of a finite value.
void __npu_to_decimal(struct decimal* number, double value);

// Rounds to a multiple of 10^place, ties to even.
void __npu_round_decimal(struct decimal* number, int place);

static inline int digit_at(const struct decimal* number, int place) {
    const int index = place - number->lowest;
    return index >= 0 && index < number->count ? number->digits[index] : 0;
}

// Zero's is 0.
static inline int highest_place(const struct decimal* number) {
    return number->count == 0 ? 0 : number->lowest + number->count - 1;
}
