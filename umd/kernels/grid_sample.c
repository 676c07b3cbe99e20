// SPDX-License-Identifier: MIT
// Interpolates pictures of two or three axes at given points. A block of points goes through one
// tap at a time, so that positions and weights are vectors, and each tap's pixels are one gather.
#include "grid_sample.h"

#include <math.h>

#include "pixels.h"
#include "strided.h"

// A position must be rounded as the frameworks round it, or a tie would go to another pixel.
#pragma STDC FP_CONTRACT OFF

// No tap is further away than this, which keeps its number within int32.
static const float kFar = 0x1p30f;

// Where each point of a block lies along one axis.
struct axis {
    int size;
    int32_t first[kLanes];  // the pixel of its first tap, which may be outside
    float past[kLanes];     // how far it is beyond a pixel's centre, from 0 to 1
};

// One tap of each point, as far as some of the axes decide it.
struct tap {
    int32_t pixel[kLanes];  // negative for a padding of zeros
    float weight[kLanes];
};

struct block {
    int count;
    int taps;  // along each axis
    enum grid_outside outside;
    bool align_corners;
    struct channels source;
    int channels;
    float* y;
    float* fetched;
    int32_t* indices;
};

static void reflect_positions(float* at, int count, float low, float span) {
    const float period = 2 * span;
    for (int p = 0; p < count; ++p) {
        const float distance = fabsf(at[p] - low);
        const float rest = fmaf(-truncf(distance / period), period, distance);
        at[p] = fminf(rest, period - rest) + low;
    }
}

// Takes the points' coordinates in `past`.
static void locate(struct axis* axis, const struct block* b, enum grid_outside outside_first,
                   enum grid_not_finite not_finite) {
    const int count = b->count;
    float* at = axis->past;
    const float last = (float)(axis->size - 1);
    const float span = b->align_corners ? last : (float)axis->size;
    const float low = b->align_corners ? 0 : -0.5f;
    for (int p = 0; p < count; ++p) {
        at[p] = (at[p] + 1) * (span / 2) + low;
    }
    if (outside_first == kGridReflection) {
        reflect_positions(at, count, low, span);
    }
    const float stand_in = not_finite == kGridStart ? low : not_finite == kGridBeyond ? kFar : NAN;
    // At a border, an infinity has a nearest pixel.
    const float most = outside_first == kGridBorder ? INFINITY : __FLT_MAX__;
    for (int p = 0; p < count; ++p) {
        at[p] = fabsf(at[p]) <= most ? at[p] : stand_in;
    }
    for (int p = 0; outside_first != kGridZeros && p < count; ++p) {
        at[p] = fminf(fmaxf(at[p], 0), last);
    }
    for (int p = 0; b->taps == 1 && p < count; ++p) {
        at[p] = rintf(at[p]);
    }
    const int before = b->taps == 4;
    for (int p = 0; p < count; ++p) {
        const float whole = floorf(at[p]);
        axis->first[p] = (int32_t)fminf(fmaxf(whole, -kFar), kFar) - before;
        at[p] -= whole;
    }
}

// Keys' cubic convolution, with a = -0.75.
static void weigh_cubic(float* restrict to, const float* from, const float* past, int count,
                        int tap) {
    const float centre = (float)(tap - 1);
    if (tap == 0 || tap == 3) {
        for (int p = 0; p < count; ++p) {
            const float d = fabsf(centre - past[p]);
            to[p] = from[p] * (((-0.75f * d + 3.75f) * d - 6) * d + 3);
        }
    } else {
        for (int p = 0; p < count; ++p) {
            const float d = fabsf(centre - past[p]);
            to[p] = from[p] * ((1.25f * d - 2.25f) * d * d + 1);
        }
    }
}

static void weigh(float* restrict to, const float* from, const float* past, const struct block* b,
                  int tap) {
    const int count = b->count;
    if (b->taps == 4) {
        weigh_cubic(to, from, past, count, tap);
    } else if (b->taps == 2) {
        const float other = (float)(1 - tap);
        for (int p = 0; p < count; ++p) {
            to[p] = from[p] * fabsf(other - past[p]);
        }
    } else {
        fill_floats(to, 1, count);
    }
}

static void place(int32_t* restrict to, const int32_t* from, const struct axis* axis,
                  const struct block* b, int tap) {
    const int count = b->count;
    const int size = axis->size;
    if (b->outside == kGridZeros) {
        for (int p = 0; p < count; ++p) {
            const uint32_t i = axis->first[p] + tap;
            const bool is_inside = from[p] >= 0 && i < (uint32_t)size;
            to[p] = is_inside ? from[p] * size + (int32_t)i : -1;
        }
    } else if (b->outside == kGridBorder || size == 1) {
        for (int p = 0; p < count; ++p) {
            const int i = axis->first[p] + tap;
            to[p] = from[p] * size + least(i < 0 ? 0 : i, size - 1);
        }
    } else {
        // Unless the mirrors are at the outermost pixels' centres, those pixels come twice.
        const int twice = !b->align_corners;
        const int period = 2 * (size - 1 + twice);
        for (int p = 0; p < count; ++p) {
            const int i = axis->first[p] + tap;
            const int rest = (i < 0 ? -i - twice : i) % period;
            to[p] = from[p] * size + least(rest, period - twice - rest);
        }
    }
}

// Adds the fetched pixels of some points, with a vector for each point or for each channel. Padding
// counts as the value 0, and not as the weight 0, since what was fetched for it may be infinite.
static void accumulate(float* y, const struct block* b, const struct tap* tap, int first, int count,
                       int width) {
    const int32_t* pixel = tap->pixel + first;
    const float* weight = tap->weight + first;
    const float* fetched = b->fetched;
    const int channels = b->channels;
    if (width >= 8) {
        for (int p = 0; p < count; ++p, y += channels, fetched += width) {
            const vfloat32m8_t value =
                pixel[p] >= 0 ? load_every(fetched, 1, width) : __riscv_vfmv_v_f_f32m8(0, width);
            store_every(y, 1, __riscv_vfmacc(load_every(y, 1, width), weight[p], value, width),
                        width);
        }
        return;
    }
    const vbool4_t is_padding = __riscv_vmslt(__riscv_vle32_v_i32m8(pixel, count), 0, count);
    const vfloat32m8_t weights = load_every(weight, 1, count);
    for (int c = 0; c < width; ++c) {
        const vfloat32m8_t value =
            __riscv_vfmerge(load_every(fetched + c, width, count), 0, is_padding, count);
        const vfloat32m8_t sum = load_every(y + c, channels, count);
        store_every(y + c, channels, __riscv_vfmacc(sum, weights, value, count), count);
    }
}

static void add_tap(const struct block* b, const struct tap* tap) {
    const vint32m8_t pixels = __riscv_vle32_v_i32m8(tap->pixel, b->count);
    __riscv_vse32(b->indices, __riscv_vmax(pixels, 0, b->count), b->count);
    struct channels part = b->source;
    for (int c = 0; c < b->channels; c += kLanes, part.first += kLanes) {
        part.count = least(b->channels - c, kLanes);
        const int most = kTapFloats / part.count;
        for (int p = 0; p < b->count; p += most) {
            const int count = least(b->count - p, most);
            fetch_pixels(b->fetched, &part, b->indices + p, count);
            accumulate(b->y + p * b->channels + c, b, tap, p, count, part.count);
        }
    }
}

// Goes through every choice of a tap along each of these axes, from the last and outermost.
static void add_taps(const struct block* b, const struct axis* axes, int rank,
                     const struct tap* so_far) {
    if (rank == 0) {
        add_tap(b, so_far);
        return;
    }
    struct tap next;
    for (int tap = 0; tap < b->taps; ++tap) {
        place(next.pixel, so_far->pixel, &axes[rank - 1], b, tap);
        weigh(next.weight, so_far->weight, axes[rank - 1].past, b, tap);
        add_taps(b, axes, rank - 1, &next);
    }
}

// The first `each` points are in the first picture, and so on. `taps` is 1 for the nearest pixel, 2
// for linear and 4 for cubic. With `pad_positions`, a point is brought into the picture before its
// taps are chosen.
NPU_KERNEL(grid_sample,
           (NPU_MEMORY(const float) x, const float* grid, float* y, float* fetched,
            int32_t* indices, int pictures, int layers, int height, int width, int depth,
            int points, int points_start, int rank, int channels, int channels_start, int each,
            int taps, int outside, bool align_corners, bool pad_positions, int not_finite),
           "x[pictures, layers, height, width, depth], grid[points, rank] -> y[points, channels];"
           "scratch fetched[4096], indices[256]; cut points by 16, channels by 256;"
           "budget 4096 * (points + 16) * ceil(channels, 256) * taps * taps *"
           "       max(1, (rank - 2) * taps)") {
    struct block b = {
        .taps = taps,
        .outside = pad_positions ? kGridZeros : outside,
        .align_corners = align_corners,
        .source = {x, pictures * layers * height * width, depth, channels_start, 0},
        .channels = channels,
        .fetched = fetched,
        .indices = indices,
    };
    struct axis axes[3];
    axes[0].size = width;
    axes[1].size = height;
    axes[2].size = layers;
    for (int first = 0; first < points; first += kLanes) {
        const int count = least(points - first, kLanes);
        b.count = count;
        b.y = y + first * channels;
        for (int d = 0; d < rank; ++d) {
            store_every(axes[d].past, 1, load_every(grid + first * rank + d, rank, count), count);
            locate(&axes[d], &b, pad_positions ? outside : kGridZeros, not_finite);
        }
        struct tap whole;
        for (int p = 0; p < count; ++p) {
            whole.pixel[p] = (points_start + first + p) / each;
        }
        fill_floats(whole.weight, 1, count);
        fill_floats(b.y, 0, count * channels);
        add_taps(&b, axes, rank, &whole);
    }
}
