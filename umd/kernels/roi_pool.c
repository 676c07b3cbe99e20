// SPDX-License-Identifier: MIT
// Cuts boxes of whole pixels into bins, and finds the greatest value in each. The vectors run along
// the channels.
#include <float.h>
#include <math.h>

#include "pixels.h"
#include "strided.h"

enum { kMostFetched = 256 };

struct span {
    int first;
    int end;
};

static int within(int pixel, int size) {
    return pixel < 0 ? 0 : least(pixel, size);
}

// A box includes both of its corners, and neighbouring bins share a pixel that is cut.
static struct span span_of(float low, float high, int bin, int bins, int size) {
    const int start = (int)roundf(low);
    const int pixels = (int)roundf(high) - start + 1;
    const float length = (float)(pixels < 1 ? 1 : pixels) / (float)bins;
    return (struct span){within(start + (int)floorf((float)bin * length), size),
                         within(start + (int)ceilf((float)(bin + 1) * length), size)};
}

// `origin` is the index of the picture's first pixel.
static void search(float* best, int32_t* found, const struct channels* source, float* fetched,
                   const int32_t* indices, int count, int origin) {
    const size_t vl = source->count;
    fetch_pixels(fetched, source, indices, count);
    vfloat32m8_t values = load_every(best, 1, vl);
    vint32m8_t places = __riscv_vle32_v_i32m8(found, vl);
    for (int i = 0; i < count; ++i, fetched += vl) {
        const vfloat32m8_t value = load_every(fetched, 1, vl);
        const vbool4_t is_greater = __riscv_vmflt(values, value, vl);
        values = __riscv_vmerge(values, value, is_greater, vl);
        places = __riscv_vmerge(places, indices[i] - origin, is_greater, vl);
    }
    store_every(best, 1, values, vl);
    __riscv_vse32(found, places, vl);
}

static void pool_bin(float* best, int32_t* found, const struct channels* source, float* fetched,
                     int32_t* indices, struct span down, struct span across, int origin,
                     int width) {
    const int vl = source->count;
    const bool is_empty = down.end <= down.first || across.end <= across.first;
    fill_floats(best, is_empty ? 0 : -FLT_MAX, vl);
    __riscv_vse32(found, __riscv_vmv_v_x_i32m8(-1, vl), vl);
    const int most = least(kTapFloats / vl, kMostFetched);
    int queued = 0;
    for (int row = down.first; row < down.end; ++row) {
        for (int column = across.first; column < across.end; ++column) {
            indices[queued++] = origin + row * width + column;
            if (queued == most) {
                search(best, found, source, fetched, indices, queued, origin);
                queued = 0;
            }
        }
    }
    if (queued > 0) {
        search(best, found, source, fetched, indices, queued, origin);
    }
}

// `corners` are left, top, right and bottom, at most 2^24 pixels away.
NPU_KERNEL(roi_pool,
           (NPU_MEMORY(const float) x, const float* corners, const int32_t* picture, float* y,
            int32_t* found, float* fetched, int32_t* indices, int pictures, int height, int width,
            int depth, int boxes, int bins, int bins_start, int channels, int channels_start,
            int rows, int columns),
           "x[pictures, height, width, depth], corners[boxes, 4], picture[boxes]"
           "    -> y[boxes, bins, channels], found[boxes, bins, channels];"
           "scratch fetched[4096], indices[256]; cut boxes, bins, channels by 256;"
           "budget 2048 * boxes * ceil(channels, 256) * (height + 3 * rows) *"
           "       (width + 3 * columns)") {
    struct channels source = {x, pictures * height * width, depth, 0, 0};
    for (int box = 0; box < boxes; ++box, corners += 4) {
        for (int bin = bins_start; bin < bins_start + bins; ++bin) {
            const struct span down = span_of(corners[1], corners[3], bin / columns, rows, height);
            const struct span across =
                span_of(corners[0], corners[2], bin % columns, columns, width);
            for (int c = 0; c < channels; c += kLanes) {
                source.first = channels_start + c;
                source.count = least(channels - c, kLanes);
                pool_bin(y + c, found + c, &source, fetched, indices, down, across,
                         picture[box] * height * width, width);
            }
            y += channels;
            found += channels;
        }
    }
}
