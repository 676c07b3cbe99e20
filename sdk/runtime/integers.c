// SPDX-License-Identifier: MIT
// The calls that clang makes for 64-bit integers. A division by zero gives what the cores' own
// does: a quotient with all bits set, and the dividend as the remainder.
#include "runtime.h"

struct division {
    uint64_t quotient;
    uint64_t remainder;
};

static struct division divide(uint64_t dividend, uint64_t divisor) {
    if (divisor == 0) {
        return (struct division){UINT64_MAX, dividend};
    }
    if ((dividend | divisor) >> 32 == 0) {
        return (struct division){(uint32_t)dividend / (uint32_t)divisor,
                                 (uint32_t)dividend % (uint32_t)divisor};
    }
    if (dividend < divisor) {
        return (struct division){0, dividend};
    }
    const int shift = __builtin_clzll(divisor) - __builtin_clzll(dividend);
    uint64_t quotient = 0;
    divisor <<= shift;
    for (int i = 0; i <= shift; ++i, divisor >>= 1) {
        const bool fits = dividend >= divisor;
        dividend -= fits ? divisor : 0;
        quotient = quotient << 1 | fits;
    }
    return (struct division){quotient, dividend};
}

static uint64_t negated_if(bool condition, uint64_t value) {
    return condition ? -value : value;
}

uint64_t __udivdi3(uint64_t a, uint64_t b) {
    return divide(a, b).quotient;
}

uint64_t __umoddi3(uint64_t a, uint64_t b) {
    return divide(a, b).remainder;
}

int64_t __divdi3(int64_t a, int64_t b) {
    const uint64_t quotient = __udivdi3(negated_if(a < 0, a), negated_if(b < 0, b));
    return negated_if(b != 0 && (a < 0) != (b < 0), quotient);
}

int64_t __moddi3(int64_t a, int64_t b) {
    return negated_if(a < 0, __umoddi3(negated_if(a < 0, a), negated_if(b < 0, b)));
}

// Only -Oz calls these three, so here they are inline code.
uint64_t __ashldi3(uint64_t value, int count) {
    return value << count;
}

uint64_t __lshrdi3(uint64_t value, int count) {
    return value >> count;
}

int64_t __ashrdi3(int64_t value, int count) {
    return value >> count;
}
