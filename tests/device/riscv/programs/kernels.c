// SPDX-License-Identifier: MIT
// The kinds of loops that kernels have. The SRAM starts with random bytes, and takes the results.
#include <riscv_vector.h>
#include <stddef.h>
#include <stdint.h>

#define N 1003
#define KERNEL __attribute__((noinline)) static void

struct sram {
    int32_t words[N];
    int8_t bytes[4 * N];
    float x[N];
    float floats[9][N];
    int32_t integers[4][N];
    uint8_t small[3][N];
};

void* memcpy(void* to, const void* from, size_t size) {
    for (size_t i = 0; i < size; ++i) {
        ((volatile char*)to)[i] = ((const char*)from)[i];
    }
    return to;
}

KERNEL to_floats(float* restrict y, const int32_t* x) {
    for (int i = 0; i < N; ++i) {
        y[i] = (float)x[i] * 3e-9f;
    }
}

KERNEL activations(float* restrict leaky, float* restrict soft, float* restrict root,
                   const float* x) {
    for (int i = 0; i < N; ++i) {
        leaky[i] = x[i] > 0 ? x[i] : 0.1f * x[i];
        soft[i] = x[i] / (1 + __builtin_fabsf(x[i])) + __builtin_fminf(x[i], 0.5f) * x[i];
        if (x[i] > 1) {
            root[i] = __builtin_sqrtf(x[i]);
        }
    }
}

KERNEL roundings(float* restrict y, int32_t* restrict whole, const float* x) {
    for (int i = 0; i < N; ++i) {
        y[i] = __builtin_floorf(x[i]) + 16 * __builtin_ceilf(x[i]) + 256 * __builtin_roundf(x[i]) +
               4096 * __builtin_truncf(x[i]);
        whole[i] = (int32_t)(1000 * x[i]);
    }
}

KERNEL pixels(uint8_t* restrict grey, uint8_t* restrict mixed, const int8_t* rgb) {
    for (int i = 0; i < N; ++i) {
        const int sum = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 229 * rgb[3 * i + 2]) >> 7;
        grey[i] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
        mixed[i] = (grey[i] + (uint8_t)rgb[3 * i] + 1) / 2;
    }
}

KERNEL shuffles(float* restrict reversed, float* restrict looked_up, const float* x,
                const int8_t* index) {
    static const float table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
    for (int i = 0; i < N; ++i) {
        reversed[i] = x[N - 1 - i];
        looked_up[i] = table[index[i] & 7] * (float)i;
    }
}

KERNEL reductions(int32_t* restrict results, float* restrict total, const struct sram* in) {
    int32_t dot = 0, most = INT32_MIN, odd = 0;
    float sum = 0;
    for (int i = 0; i < N; ++i) {
        dot += in->bytes[i] * in->bytes[N + i];
        most = in->words[i] > most ? in->words[i] : most;
        odd += in->words[i] % 7 == 3;
        sum += in->x[i];
    }
    results[0] = dot;
    results[1] = most;
    results[2] = odd;
    *total = sum;
}

KERNEL sort(int32_t* restrict sorted, const int32_t* x) {
    for (int i = 0; i < 200; ++i) {
        int at = i;
        for (; at > 0 && sorted[at - 1] > x[i] / (i + 1); --at) {
            sorted[at] = sorted[at - 1];
        }
        sorted[at] = x[i] / (i + 1);
    }
}

KERNEL keep_positive(float* kept, float* estimates, const float* x) {
    for (size_t i = 0, vl; i < N; i += vl) {
        vl = __riscv_vsetvl_e32m8(N - i);
        const vfloat32m8_t v = __riscv_vle32_v_f32m8(x + i, vl);
        const vbool4_t positive = __riscv_vmfgt(v, 0.0f, vl);
        const size_t count = __riscv_vcpop(positive, vl);
        __riscv_vse32(kept, __riscv_vcompress(v, positive, vl), count);
        __riscv_vse32(estimates + i, __riscv_vfrsqrt7_mu(positive, __riscv_vfrec7(v, vl), v, vl),
                      vl);
        kept += count;
    }
}

KERNEL requantise(int8_t* y, const int32_t* x) {
    for (size_t i = 0, vl; i < N; i += vl) {
        vl = __riscv_vsetvl_e32m4(N - i);
        const vint32m4_t scaled =
            __riscv_vsmul(__riscv_vle32_v_i32m4(x + i, vl), 123456, __RISCV_VXRM_RNU, vl);
        const vint16m2_t half = __riscv_vnclip(scaled, 2, __RISCV_VXRM_RNE, vl);
        __riscv_vse8(y + i, __riscv_vnclip(half, 7, __RISCV_VXRM_ROD, vl), vl);
    }
}

__attribute__((section(".text.entry"))) void entry(void) {
    struct sram* s = (struct sram*)0x10000000;
    to_floats(s->x, s->words);
    activations(s->floats[0], s->floats[1], s->floats[2], s->x);
    roundings(s->floats[3], s->integers[0], s->x);
    pixels(s->small[0], s->small[1], s->bytes);
    shuffles(s->floats[4], s->floats[5], s->x, s->bytes);
    reductions(s->integers[1], s->floats[6], s);
    sort(s->integers[2], s->words);
    keep_positive(s->floats[7], s->floats[8], s->x);
    requantise((int8_t*)s->small[2], s->words);
}
