// SPDX-License-Identifier: MIT
// Dense 3x3 convolutions of bytes by Winograd's F(2x2, 3x3).
//
// A tile of 2x2 outputs takes 16 multiplies for each pair of channels, where its windows would take
// 36. The transforms only add and subtract, once the weights' are doubled in each direction to rid
// them of halves. So the factors fit 16 bits, and each result is exactly four times the sum.
#include <algorithm>
#include <new>
#include <utility>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/gemm_kernel.hpp"
#include "device/sim/engines/simd/widen_panel.hpp"
#include "device/sim/engines/simd/windows.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

using Halves = hn::Vec<hn::ScalableTag<std::int16_t>>;

constexpr std::size_t kTaps = 9;
constexpr std::size_t kPoints = 16;
// Four times the largest sum must fit 32 bits.
constexpr std::size_t kMostChannels = (std::size_t{1} << 29) / (kTaps * 255 * 255);
// With fewer of either, the transforms cost what they save.
constexpr std::size_t kLeastChannels = 16;
constexpr std::size_t kLeastTiles = 9;
constexpr std::size_t kMostTiles = 36;
constexpr std::size_t kBlockBytes = 512 << 10;

// The start of a thread's scratch memory. The buffers whose sizes vary follow.
struct Workspace {
    std::uint32_t block = UINT32_MAX;  // whose weights are transformed
    Strip products[kPoints];
    Lanes outputs[4 * kMostTiles];
    const std::byte* windows[kMostTiles];
    const std::byte* rows[kMostTiles];
    std::uint32_t window_offsets[kPoints * kMostChannels / 2];
    std::uint32_t row_offsets[kPoints * kMostChannels / 2];
};

// The three transforms, in one direction.
HWY_INLINE std::array<Halves, 4> of_weights(Halves a, Halves b, Halves c) {
    const Halves ends = hn::Add(a, c);
    return {hn::Add(a, a), hn::Add(ends, b), hn::Sub(ends, b), hn::Add(c, c)};
}

HWY_INLINE std::array<Halves, 4> of_inputs(Halves a, Halves b, Halves c, Halves d) {
    return {hn::Sub(a, c), hn::Add(b, c), hn::Sub(c, b), hn::Sub(b, d)};
}

HWY_INLINE std::array<Ints, 2> of_products(Ints a, Ints b, Ints c, Ints d) {
    return {hn::Add(hn::Add(a, b), c), hn::Sub(hn::Sub(b, c), d)};
}

// A convolution with a pixel for each tile, whose window is all that the tile reads.
Convolution by_tiles(Convolution conv) {
    conv.window.height = conv.window.width = 4;
    conv.window.stride_y = conv.window.stride_x = 2;
    conv.output.height = npu_divide_up(conv.output.height, 2);
    conv.output.width = npu_divide_up(conv.output.width, 2);
    return conv;
}

bool pays(const Convolution& conv) {
    const npu_window& window = conv.window;
    const npu_feature_map tiles = by_tiles(conv).output;
    return window.height == 3 && window.width == 3 && window.stride_y == 1 &&
           window.stride_x == 1 && window.dilation_y == 1 && window.dilation_x == 1 &&
           is_8_bit_integer(conv.mac.input_type) && conv.mac.weights.type != NPU_TYPE_I16 &&
           conv.mac.accumulator_type == NPU_TYPE_I32 && conv.input.channels % 2 == 0 &&
           conv.input.channels >= kLeastChannels && conv.input.channels <= kMostChannels &&
           conv.output.channels >= kLeastChannels && conv.output.height > 1 &&
           conv.output.width > 1 && std::uint64_t{tiles.height} * tiles.width >= kLeastTiles;
}

// A task multiplies a rectangle of tiles by a block of panels, which its thread keeps for the next.
class Winograd {
public:
    Winograd(const Convolution& conv, Sram sram, unsigned threads)
        : conv_(conv),
          tiled_(by_tiles(conv)),
          sram_(sram),
          steps_(conv.input.channels / 2),
          point_bytes_(round_up(steps_ * kStepBytes, kVectorBytes)),
          rectangles_(tiled_.output, kMostTiles, threads),
          blocks_(npu_divide_up(conv.output.channels, kLanes),
                  kBlockBytes / (kPoints * steps_ * sizeof(Lanes)),
                  rectangles_.count() < threads ? threads : 1),
          windows_(tiled_, sram, rectangles_),
          sums_(conv, sram) {}

    std::uint32_t tasks() const { return rectangles_.count() * blocks_.count; }

    void operator()(std::uint32_t task, Scratch scratch) const {
        Workspace& space = scratch.fresh ? *new (scratch.data) Workspace
                                         : *reinterpret_cast<Workspace*>(scratch.data);
        auto* const weights = reinterpret_cast<Lanes*>(scratch.data + sizeof space);
        auto* const inputs =
            reinterpret_cast<std::byte*>(weights + blocks_.largest() * kPoints * steps_);
        std::byte* const spare = inputs + kMostTiles * tile_bytes();
        if (scratch.fresh) {
            find_places(inputs, space);
        }

        const std::uint32_t block = task / rectangles_.count();
        const std::uint32_t first = blocks_.begin(block);
        const std::uint32_t panels = blocks_.begin(block + 1) - first;
        if (std::exchange(space.block, block) != block) {
            for (std::uint32_t i = 0; i < panels; ++i) {
                widen_panel(conv_, sram_, 0, first + i, reinterpret_cast<Lanes*>(spare));
                transform_weights(spare, weights + i * kPoints * steps_);
            }
        }

        const Rectangle tiles = rectangles_[task % rectangles_.count()];
        windows_.find_windows(tiles, spare, space.windows);
        for (std::size_t i = 0; i < tiles.pixels(); ++i) {
            transform_input(space.windows[i], space.window_offsets, inputs + i * tile_bytes());
        }
        const Rectangle pixels{2 * tiles.y, 2 * tiles.x,
                               std::min(2 * tiles.rows, conv_.output.height - 2 * tiles.y),
                               std::min(2 * tiles.columns, conv_.output.width - 2 * tiles.x)};
        for (std::uint32_t i = 0; i < panels; ++i) {
            multiply(weights + i * kPoints * steps_, tiles.pixels(), space);
            finish(pixels, (first + i) * kLanes, space);
        }
        const std::uint32_t end = std::min((first + panels) * kLanes, conv_.output.channels);
        for_each_run(pixels, [&](std::uint32_t pixel, std::size_t, std::uint32_t count) {
            apply_chain(conv_, sram_, pixel, count, first * kLanes, end);
        });
    }

private:
    // The extra line spreads a kernel's rows over the sets of the cache.
    std::size_t tile_bytes() const { return kPoints * point_bytes_ + kCacheLine; }

    void find_places(const std::byte* inputs, Workspace& space) const {
        windows_.find_offsets(space.window_offsets);
        for (std::size_t i = 0; i < kMostTiles; ++i) {
            space.rows[i] = inputs + i * tile_bytes();
        }
        for (std::size_t point = 0; point < kPoints; ++point) {
            for (std::size_t step = 0; step < steps_; ++step) {
                space.row_offsets[point * steps_ + step] = point * point_bytes_ + step * kStepBytes;
            }
        }
    }

    // Calls body(pixel, done, count) for each run of pixels that follow each other.
    template <typename Body>
    void for_each_run(const Rectangle& pixels, Body body) const {
        const std::uint32_t together = pixels.columns == conv_.output.width ? pixels.rows : 1;
        for (std::uint32_t y = 0; y < pixels.rows; y += together) {
            body((pixels.y + y) * conv_.output.width + pixels.x, y * pixels.columns,
                 together * pixels.columns);
        }
    }

    void transform_weights(const std::byte* taps, Lanes* points) const {
        const std::size_t pitch = steps_ * sizeof(Lanes);
        for (std::size_t at = 0; at < pitch; at += kVectorBytes) {
            const auto tap = [&](std::size_t i) {
                return load(kOf<std::int16_t>, taps + i * pitch + at);
            };
            const std::array rows{of_weights(tap(0), tap(1), tap(2)),
                                  of_weights(tap(3), tap(4), tap(5)),
                                  of_weights(tap(6), tap(7), tap(8))};
            for (std::size_t x = 0; x < 4; ++x) {
                const auto column = of_weights(rows[0][x], rows[1][x], rows[2][x]);
                for (std::size_t y = 0; y < 4; ++y) {
                    store(reinterpret_cast<std::byte*>(points) + (4 * y + x) * pitch + at,
                          column[y]);
                }
            }
        }
    }

    void transform_input(const std::byte* window, const std::uint32_t* offsets,
                         std::byte* points) const {
        const std::size_t across = offsets[steps_];
        const std::size_t down = offsets[4 * steps_];
        const std::size_t pitch = point_bytes_;
        for (std::size_t at = 0; at < pitch; at += kVectorBytes) {
            const auto row = [&](std::size_t y) {
                const std::byte* from = window + y * down + at;
                return of_inputs(load(kOf<std::int16_t>, from),
                                 load(kOf<std::int16_t>, from + across),
                                 load(kOf<std::int16_t>, from + 2 * across),
                                 load(kOf<std::int16_t>, from + 3 * across));
            };
            const std::array rows{row(0), row(1), row(2), row(3)};
            for (std::size_t x = 0; x < 4; ++x) {
                const auto column = of_inputs(rows[0][x], rows[1][x], rows[2][x], rows[3][x]);
                for (std::size_t y = 0; y < 4; ++y) {
                    store(points + (4 * y + x) * pitch + at, column[y]);
                }
            }
        }
    }

    void multiply(const Lanes* weights, std::size_t tiles, Workspace& space) const {
        const Lanes zero = spread(0);
        Prefetch none{};
        for (std::size_t point = 0; point < kPoints; ++point) {
            const Product product{
                .rows = space.rows,
                .offsets = space.row_offsets + point * steps_,
                .steps = steps_,
                .panels = reinterpret_cast<const std::byte*>(weights + point * steps_),
                .panel_starts = &zero,
                .prefetch = &none};
            multiply_strip(product, Factors::Pairs, tiles, kLanes, space.products[point]);
        }
    }

    void finish(const Rectangle& pixels, std::uint32_t channel, Workspace& space) const {
        const bool resumes = conv_.mac.partial != NPU_SRAM_NONE;
        if (resumes) {
            for_each_run(pixels, [&](std::uint32_t pixel, std::size_t done, std::size_t count) {
                sums_.resume({space.outputs + done, count}, pixel, channel);
            });
        }
        const Lanes start = sums_.start(channel);
        std::size_t tile = 0;
        for (std::size_t y = 0; y < pixels.rows; y += 2) {
            for (std::size_t x = 0; x < pixels.columns; x += 2, ++tile) {
                for (std::size_t p = 0; p < kParts; ++p) {
                    const auto sums = sums_of(space, tile, p);
                    for (std::size_t i = 0; i < 4; ++i) {
                        if (y + i / 2 < pixels.rows && x + i % 2 < pixels.columns) {
                            Ints& to =
                                space.outputs[(y + i / 2) * pixels.columns + x + i % 2].part[p];
                            to = hn::Add(resumes ? to : start.part[p], hn::ShiftRight<2>(sums[i]));
                        }
                    }
                }
            }
        }
        for_each_run(pixels, [&](std::uint32_t pixel, std::size_t done, std::size_t count) {
            sums_.finish(std::span(space.outputs + done, count), pixel, channel);
        });
    }

    // Four times each of a tile's sums, in row-major order.
    static HWY_INLINE std::array<Ints, 4> sums_of(const Workspace& space, std::size_t tile,
                                                  std::size_t p) {
        const auto row = [&](std::size_t y) {
            const Strip* points = space.products + 4 * y;
            return of_products(points[0][tile].part[p], points[1][tile].part[p],
                               points[2][tile].part[p], points[3][tile].part[p]);
        };
        const std::array rows{row(0), row(1), row(2), row(3)};
        const auto left = of_products(rows[0][0], rows[1][0], rows[2][0], rows[3][0]);
        const auto right = of_products(rows[0][1], rows[1][1], rows[2][1], rows[3][1]);
        return {left[0], right[0], left[1], right[1]};
    }

    Convolution conv_;
    Convolution tiled_;
    Sram sram_;
    std::size_t steps_;  // of each point
    std::size_t point_bytes_;
    Rectangles rectangles_;  // of tiles
    Parts blocks_;
    Windows windows_;
    Sums sums_;
};

// The patch of a rectangle's windows is no larger than their points.
static_assert(sizeof(Workspace) + kBlockBytes +
                  2 * kMostTiles * kPoints * (2 * kMostChannels + kCacheLine) <=
              Scratch::kBytes);

}  // namespace

bool run_winograd(const Convolution& conv, Sram sram, Workers& workers) {
    if (!pays(conv)) {
        return false;
    }
    const Winograd winograd(conv, sram, workers.threads());
    workers.run(winograd.tasks(), winograd);
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
