// SPDX-License-Identifier: MIT
// Discrete Fourier transforms of rows that fit in SRAM, by Stockham's algorithm: each stage goes
// from one buffer to the other, and the result needs no reordering. A buffer has the real parts and
// then the imaginary ones, each with the rows as its last axis, so every vector of a stage is
// dense.
#include "strided.h"

struct planes {
    float* re;
    float* im;
};

// A stage splits `sets` interleaved transforms, of radix * span numbers each, into radix * sets
// transforms of `span` numbers.
struct stage {
    struct planes from;
    struct planes to;
    const float* turns;
    int radix;
    int span;
    int sets;
    int run;  // the floats that take the same steps: one for each set of each row
};

// How far apart a matrix's elements are along its two axes.
struct steps {
    int row;
    int column;
};

static void copy_scaled(float* to, struct steps to_steps, const float* from,
                        struct steps from_steps, int rows, int columns, float scale) {
    if (rows > columns) {
        copy_scaled(to, (struct steps){to_steps.column, to_steps.row}, from,
                    (struct steps){from_steps.column, from_steps.row}, columns, rows, scale);
        return;
    }
    for (int r = 0; r < rows; ++r, to += to_steps.row, from += from_steps.row) {
        for (int c = 0, vl; c < columns; c += vl) {
            vl = __riscv_vsetvl_e32m8(columns - c);
            const vfloat32m8_t x = load_every(from + c * from_steps.column, from_steps.column, vl);
            store_every(to + c * to_steps.column, to_steps.column, __riscv_vfmul(x, scale, vl), vl);
        }
    }
}

NPU_INLINE void store_turned(struct planes to, int at, vfloat32m2_t re, vfloat32m2_t im,
                             const float* turn, size_t vl) {
    const float c = turn[0];
    const float s = turn[1];
    __riscv_vse32(to.re + at, __riscv_vfnmsac(__riscv_vfmul(re, c, vl), s, im, vl), vl);
    __riscv_vse32(to.im + at, __riscv_vfmacc(__riscv_vfmul(im, c, vl), s, re, vl), vl);
}

// Sums and differences of two numbers that are `apart`.
NPU_INLINE void butterfly(const float* x, int apart, vfloat32m2_t* sum, vfloat32m2_t* difference,
                          size_t vl) {
    const vfloat32m2_t a = __riscv_vle32_v_f32m2(x, vl);
    const vfloat32m2_t b = __riscv_vle32_v_f32m2(x + apart, vl);
    *sum = __riscv_vfadd(a, b, vl);
    *difference = __riscv_vfsub(a, b, vl);
}

static void split_in_four(struct stage s) {
    const int quarter = s.span * s.run;
    for (int p = 0; p < s.span; ++p) {
        const int turn = 2 * p * s.sets;
        for (int q = 0, vl; q < s.run; q += vl) {
            vl = __riscv_vsetvl_e32m2(s.run - q);
            const int in = p * s.run + q;
            vfloat32m2_t even_re, even_im, odd_re, odd_im;  // sums
            vfloat32m2_t a_re, a_im, b_re, b_im;            // and their differences
            butterfly(s.from.re + in, 2 * quarter, &even_re, &a_re, vl);
            butterfly(s.from.im + in, 2 * quarter, &even_im, &a_im, vl);
            butterfly(s.from.re + in + quarter, 2 * quarter, &odd_re, &b_re, vl);
            butterfly(s.from.im + in + quarter, 2 * quarter, &odd_im, &b_im, vl);

            const int out = 4 * p * s.run + q;
            __riscv_vse32(s.to.re + out, __riscv_vfadd(even_re, odd_re, vl), vl);
            __riscv_vse32(s.to.im + out, __riscv_vfadd(even_im, odd_im, vl), vl);
            store_turned(s.to, out + s.run, __riscv_vfadd(a_re, b_im, vl),
                         __riscv_vfsub(a_im, b_re, vl), s.turns + turn, vl);
            store_turned(s.to, out + 2 * s.run, __riscv_vfsub(even_re, odd_re, vl),
                         __riscv_vfsub(even_im, odd_im, vl), s.turns + 2 * turn, vl);
            store_turned(s.to, out + 3 * s.run, __riscv_vfsub(a_re, b_im, vl),
                         __riscv_vfadd(a_im, b_re, vl), s.turns + 3 * turn, vl);
        }
    }
}

// By the definition, so the time goes with the radix.
static void split_in_any(struct stage s) {
    const int part = s.span * s.sets;
    const int n = s.radix * part;
    for (int p = 0; p < s.span; ++p) {
        for (int j = 0; j < s.radix; ++j) {
            for (int q = 0, vl; q < s.run; q += vl) {
                vl = __riscv_vsetvl_e32m8(s.run - q);
                vfloat32m8_t re = __riscv_vfmv_v_f_f32m8(0, vl);
                vfloat32m8_t im = re;
                int turn = p * j * s.sets;
                for (int k = 0; k < s.radix; ++k) {
                    const int in = (p + k * s.span) * s.run + q;
                    const float cosine = s.turns[2 * turn];
                    const float sine = s.turns[2 * turn + 1];
                    vfloat32m8_t x = load_every(s.from.re + in, 1, vl);
                    re = __riscv_vfmacc(re, cosine, x, vl);
                    im = __riscv_vfmacc(im, sine, x, vl);
                    x = load_every(s.from.im + in, 1, vl);
                    re = __riscv_vfnmsac(re, sine, x, vl);
                    im = __riscv_vfmacc(im, cosine, x, vl);
                    turn += j * part;
                    turn -= turn >= n ? n : 0;
                }
                const int out = (s.radix * p + j) * s.run + q;
                store_every(s.to.re + out, 1, re, vl);
                store_every(s.to.im + out, 1, im, vl);
            }
        }
    }
}

// Odd factors come first. The middle frequency then meets no turns but 1 and -1, and so is exactly
// real if the signal is.
static int next_radix(int length) {
    const int odd = length >> __builtin_ctz(length);
    int factor = 3;
    while (factor < odd && odd % factor != 0) {
        factor += 2;
    }
    return odd > 1 ? factor : length > 2 ? 4 : 2;
}

// Exchanging the parts on the way in and out makes the transform the inverse one.
static struct planes exchanged_if(bool inverse, struct planes x) {
    return inverse ? (struct planes){x.im, x.re} : x;
}

// turns[k] is exp(-2 pi i k / n). A row has `given` numbers, which are real if `parts` is 1, and
// zeros follow them up to n. The first `kept` results are multiplied by `scale`.
NPU_KERNEL(fft,
           (const float* x, const float* turns, float* y, float* work, int rows, int given,
            int parts, int n, int kept, bool inverse, float scale),
           "x[rows..., given, parts], turns[n, 2] -> y[rows..., kept, 2];"
           "scratch work[rows, 4 * n]; cut rows; budget (rows + 1) * (n + 16) * 8192") {
    const int plane = n * rows;
    struct stage s = {
        .from = {work, work + plane},
        .to = {work + 2 * plane, work + 3 * plane},
        .turns = turns,
        .span = n,
        .sets = 1,
    };
    const struct steps inside = {1, rows};

    const struct planes signal = exchanged_if(inverse, s.from);
    for (int part = 0; part < 2; ++part) {
        float* to = part == 0 ? signal.re : signal.im;
        const int count = part < parts ? given : 0;
        copy_scaled(to, inside, x + part, (struct steps){given * parts, parts}, rows, count, 1);
        fill_floats(to + count * rows, 0, (n - count) * rows);
    }

    for (; s.span > 1; s.sets *= s.radix) {
        s.radix = next_radix(s.span);
        s.span /= s.radix;
        s.run = s.sets * rows;
        (s.radix == 4 ? split_in_four : split_in_any)(s);
        const struct planes written = s.to;
        s.to = s.from;
        s.from = written;
    }

    const struct planes spectrum = exchanged_if(inverse, s.from);
    const struct steps outside = {2 * kept, 2};
    copy_scaled(y, outside, spectrum.re, inside, rows, kept, scale);
    copy_scaled(y + 1, outside, spectrum.im, inside, rows, kept, scale);
}
