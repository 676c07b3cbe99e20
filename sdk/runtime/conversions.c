// SPDX-License-Identifier: MIT
// The calls that clang makes for a conversion that the cores have no instruction for.
#include "formats.h"

static uint64_t convert(struct format from, struct format to, uint64_t bits) {
    const struct number number = __npu_unpack(from, bits);
    return __npu_pack(to, &number);
}

// Kernels convert whole tensors of halves, so these two take a shorter way than the rest.
float __extendhfsf2(_Float16 x) {
    const uint32_t bits = BIT_CAST(uint16_t, x);
    const uint32_t moved = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
    if ((bits & 0x7c00) != 0x7c00) {
        return BIT_CAST(float, moved) * 0x1p112f;
    }
    return BIT_CAST(float, moved | 0x7f800000);
}

_Float16 __truncsfhf2(float x) {
    const uint32_t bits = BIT_CAST(uint32_t, x);
    const uint32_t magnitude = bits & 0x7fffffff;
    const uint32_t sign = bits >> 16 & 0x8000;
    uint16_t half;
    if (magnitude < BIT_CAST(uint32_t, 0x1p-14f)) {
        // The last bit of this sum is worth that of a subnormal half.
        half = sign | BIT_CAST(uint32_t, __builtin_fabsf(x) + 0.5f);
    } else if (magnitude < BIT_CAST(uint32_t, 0x1p16f)) {
        half = sign | (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    } else {
        half = magnitude > 0x7f800000 ? 0x7e00 : sign | 0x7c00;
    }
    return BIT_CAST(_Float16, half);
}

_Float16 __truncdfhf2(double x) {
    return BIT_CAST(_Float16, (uint16_t)convert(DOUBLE, HALF, BIT_CAST(uint64_t, x)));
}

__bf16 __truncsfbf2(float x) {
    return BIT_CAST(__bf16, (uint16_t)convert(FLOAT, BFLOAT, BIT_CAST(uint32_t, x)));
}

__bf16 __truncdfbf2(double x) {
    return BIT_CAST(__bf16, (uint16_t)convert(DOUBLE, BFLOAT, BIT_CAST(uint64_t, x)));
}

double __extendsfdf2(float x) {
    return pack_double(unpack_float(x));
}

float __truncdfsf2(double x) {
    return pack_float(unpack_double(x));
}

static struct number of_unsigned(uint64_t value) {
    return (struct number){FINITE, false, 0, value};
}

static struct number of_signed(int64_t value) {
    return (struct number){FINITE, value < 0, 0, value < 0 ? -(uint64_t)value : (uint64_t)value};
}

double __floatsidf(int32_t value) {
    return pack_double(of_signed(value));
}

double __floatunsidf(uint32_t value) {
    return pack_double(of_unsigned(value));
}

double __floatdidf(int64_t value) {
    return pack_double(of_signed(value));
}

double __floatundidf(uint64_t value) {
    return pack_double(of_unsigned(value));
}

float __floatdisf(int64_t value) {
    return pack_float(of_signed(value));
}

float __floatundisf(uint64_t value) {
    return pack_float(of_unsigned(value));
}

// Rounds towards zero. What is out of range saturates and NaN gives `highest`, as with fcvt.
static uint64_t to_integer(struct number x, int64_t lowest, uint64_t highest) {
    if (x.kind == NOT_A_NUMBER) {
        return highest;
    }
    if (x.kind == ZERO || x.exponent < -63) {
        return 0;
    }
    uint64_t size = UINT64_MAX;
    if (x.kind == FINITE && x.exponent + highest_bit(x.significand) < 64) {
        size = x.exponent < 0 ? x.significand >> -x.exponent : x.significand << x.exponent;
    }
    const uint64_t limit = x.negative ? -(uint64_t)lowest : highest;
    size = size < limit ? size : limit;
    return x.negative ? -size : size;
}

int32_t __fixdfsi(double x) {
    return to_integer(unpack_double(x), INT32_MIN, INT32_MAX);
}

uint32_t __fixunsdfsi(double x) {
    return to_integer(unpack_double(x), 0, UINT32_MAX);
}

int64_t __fixdfdi(double x) {
    return to_integer(unpack_double(x), INT64_MIN, INT64_MAX);
}

uint64_t __fixunsdfdi(double x) {
    return to_integer(unpack_double(x), 0, UINT64_MAX);
}

int64_t __fixsfdi(float x) {
    return to_integer(unpack_float(x), INT64_MIN, INT64_MAX);
}

uint64_t __fixunssfdi(float x) {
    return to_integer(unpack_float(x), 0, UINT64_MAX);
}
