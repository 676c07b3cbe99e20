// SPDX-License-Identifier: MIT
// Cuts boxes into bins, and pools a lattice of bilinear samples in each. The vectors run along the
// channels. Only the samples that lie on the picture are visited, so its size bounds the work.
#include <math.h>

#include "pixels.h"
#include "strided.h"

// A position must be rounded as the frameworks round it, or a sample could fall off the edge.
#pragma STDC FP_CONTRACT OFF

enum {
    kMostQueued = 64,
    // The terms that are added up before their sum joins a greater one, which keeps it from
    // drifting.
    kTerms = 128,
};

// A bin's samples along one axis.
struct lattice {
    float start;
    float length;
    int count;
    int first;  // of those that lie on the picture
    int end;
};

struct neighbours {
    int low;
    int high;
    float past;  // the weight of `high`
};

// A bin's result so far, and the samples whose four pixels are yet to be fetched.
struct pool {
    struct channels source;
    bool takes_max;
    float* fetched;
    int32_t* indices;
    int queued;
    int pooled;
    float weights[4 * kMostQueued];
    float sums[3][kLanes];  // of samples, of kTerms samples, and of kTerms times that many
};

static float position(const struct lattice* l, int i) {
    return l->start + ((float)i + 0.5f) * l->length / (float)l->count;
}

// The number of samples that come before the picture, or with `or_on_it`, before it or on it. The
// picture reaches from -1 to `size`, and the samples of a box that is the wrong way round descend.
static int count_before(const struct lattice* l, float size, bool or_on_it) {
    const bool descends = l->length < 0;
    int low = 0;
    for (int high = l->count; low < high;) {
        const int middle = low + (high - low) / 2;
        const float at = position(l, middle);
        const bool is_off = descends == or_on_it ? at < -1 : at > size;
        if (is_off != or_on_it) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// A box that is not finite has no sample on the picture.
static struct lattice lattice_of(float start, float length, int bin, int ratio, int size) {
    struct lattice l = {start + (float)bin * length, length, ratio, 0, 0};
    if (ratio == 0) {
        l.count = (int)fminf(fmaxf(ceilf(length), 0), 0x1p30f);
    }
    if (isfinite(l.start)) {
        l.first = count_before(&l, (float)size, false);
        l.end = count_before(&l, (float)size, true);
    }
    return l;
}

static struct neighbours neighbours_of(const struct lattice* l, int i, int size) {
    const float at = fmaxf(position(l, i), 0);
    const int low = (int)at;
    return low >= size - 1 ? (struct neighbours){size - 1, size - 1, 0}
                           : (struct neighbours){low, low + 1, at - (float)low};
}

// Moves one level's sum into the next.
static void carry(struct pool* pool, int level) {
    const size_t vl = pool->source.count;
    const vfloat32m8_t sum = load_every(pool->sums[level], 1, vl);
    float* next = pool->sums[level + 1];
    store_every(next, 1, __riscv_vfadd(load_every(next, 1, vl), sum, vl), vl);
    fill_floats(pool->sums[level], 0, vl);
}

static void pool_queued(struct pool* pool) {
    const size_t vl = pool->source.count;
    fetch_pixels(pool->fetched, &pool->source, pool->indices, 4 * pool->queued);
    const float* pixel = pool->fetched;
    const float* weight = pool->weights;
    for (; pool->queued > 0; --pool->queued, weight += 4) {
        vfloat32m8_t result = load_every(pool->sums[0], 1, vl);
        for (int tap = 0; tap < 4; ++tap, pixel += vl) {
            const vfloat32m8_t value = load_every(pixel, 1, vl);
            result = pool->takes_max
                         ? __riscv_vfmax(result, __riscv_vfmul(value, weight[tap], vl), vl)
                         : __riscv_vfmacc(result, weight[tap], value, vl);
        }
        store_every(pool->sums[0], 1, result, vl);
        if (!pool->takes_max && ++pool->pooled % kTerms == 0) {
            carry(pool, 0);
            if (pool->pooled % (kTerms * kTerms) == 0) {
                carry(pool, 1);
            }
        }
    }
}

static void queue_sample(struct pool* pool, int top, int width, struct neighbours y,
                         struct neighbours x) {
    int32_t* index = pool->indices + 4 * pool->queued;
    float* weight = pool->weights + 4 * pool->queued++;
    index[0] = (top + y.low) * width + x.low;
    index[1] = (top + y.low) * width + x.high;
    index[2] = (top + y.high) * width + x.low;
    index[3] = (top + y.high) * width + x.high;
    weight[0] = (1 - y.past) * (1 - x.past);
    weight[1] = (1 - y.past) * x.past;
    weight[2] = y.past * (1 - x.past);
    weight[3] = y.past * x.past;
}

// A sample that is off the picture has the value 0, and so has a bin with no samples.
static void pool_bin(float* result, struct pool* pool, const struct lattice* y,
                     const struct lattice* x, int picture, int height, int width) {
    const int vl = pool->source.count;
    const bool is_whole = y->count > 0 && y->end - y->first == y->count && x->count > 0 &&
                          x->end - x->first == x->count;
    fill_floats(pool->sums[0], pool->takes_max && is_whole ? NAN : 0, vl);
    fill_floats(pool->sums[1], 0, vl);
    fill_floats(pool->sums[2], 0, vl);
    pool->pooled = 0;

    const int most = least(kTapFloats / 4 / vl, kMostQueued);
    for (int i = y->first; i < y->end; ++i) {
        const struct neighbours rows = neighbours_of(y, i, height);
        for (int j = x->first; j < x->end; ++j) {
            queue_sample(pool, picture * height, width, rows, neighbours_of(x, j, width));
            if (pool->queued == most) {
                pool_queued(pool);
            }
        }
    }
    if (pool->queued > 0) {
        pool_queued(pool);
    }

    int level = 0;
    for (; pool->pooled >= kTerms && level < 2; ++level) {
        carry(pool, level);
    }
    const float samples = pool->takes_max ? 1 : fmaxf((float)y->count * (float)x->count, 1);
    store_every(result, 1, __riscv_vfdiv(load_every(pool->sums[level], 1, vl), samples, vl), vl);
}

// `corners` are left, top, right and bottom, in pixels. A bin has `ratio` samples along each axis,
// or if that is 0, one for each pixel or part of one. So they are more than half a pixel apart,
// unless there is only one, and the budget counts on that.
NPU_KERNEL(roi_align,
           (NPU_MEMORY(const float) x, const float* corners, const int32_t* picture, float* y,
            float* fetched, int32_t* indices, int pictures, int height, int width, int depth,
            int boxes, int bins, int bins_start, int channels, int channels_start, int rows,
            int columns, int ratio, bool takes_max, float least_side),
           "x[pictures, height, width, depth], corners[boxes, 4], picture[boxes]"
           "    -> y[boxes, bins, channels];"
           "scratch fetched[4096], indices[256]; cut boxes, bins, channels by 256;"
           "budget 4096 * boxes * ceil(channels, 256) *"
           "       (rows * (ratio + 1) + max(0, 1 - ratio) * (2 * height + 16)) *"
           "       (columns * (ratio + 1) + max(0, 1 - ratio) * (2 * width + 16))") {
    struct pool pool;
    pool.source = (struct channels){x, pictures * height * width, depth, 0, 0};
    pool.takes_max = takes_max;
    pool.fetched = fetched;
    pool.indices = indices;
    pool.queued = 0;
    for (int box = 0; box < boxes; ++box, corners += 4) {
        const float bin_width = fmaxf(corners[2] - corners[0], least_side) / (float)columns;
        const float bin_height = fmaxf(corners[3] - corners[1], least_side) / (float)rows;
        for (int bin = bins_start; bin < bins_start + bins; ++bin, y += channels) {
            const struct lattice down =
                lattice_of(corners[1], bin_height, bin / columns, ratio, height);
            const struct lattice across =
                lattice_of(corners[0], bin_width, bin % columns, ratio, width);
            for (int c = 0; c < channels; c += kLanes) {
                pool.source.first = channels_start + c;
                pool.source.count = least(channels - c, kLanes);
                pool_bin(y + c, &pool, &down, &across, picture[box], height, width);
            }
        }
    }
}
