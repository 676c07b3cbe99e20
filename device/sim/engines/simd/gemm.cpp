// SPDX-License-Identifier: MIT
// CONV and MATMUL.
//
// A task multiplies a rectangle of pixels by a block of panels. The blocks of the smaller operand
// are as large as the L2 cache allows, and a thread keeps what it has prepared of them from task to
// task, while the larger operand streams past in small ones.
#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/factors.hpp"
#include "device/sim/engines/simd/gemm_kernel.hpp"
#include "device/sim/engines/simd/panels.hpp"
#include "device/sim/engines/simd/windows.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kResidentBytes = (kIsAvx512 ? 384 : 288) << 10;
// Of the windows of a rectangle, and of a block of panels, however long the sums are.
constexpr std::size_t kMostBytes = Scratch::kBytes / 4;
constexpr std::size_t kMostPixels = 1024;
constexpr std::size_t kMostPanels = 64;
// Pixels times panels times steps: the least that repays a task's overhead.
constexpr std::size_t kTaskSteps = 16 << 10;
// What it costs to turn a vector of sums into outputs, in steps.
constexpr std::size_t kFinishSteps = 6;
// Long sums are taken in parts, so that the weights stay close while the rows of a strip pass.
constexpr std::size_t kPartSteps = 256;

// The start of a thread's scratch memory. The panels' buffer, the patch and the offsets follow.
struct Workspace {
    static constexpr std::uint64_t kNothing = UINT64_MAX;

    std::uint64_t rectangle = kNothing;  // which ones are prepared
    std::uint64_t block = kNothing;
    const std::byte* panels;
    Strip strip;
    Lanes panel_starts[kMostPanels];
    std::int32_t row_starts[kMostPixels];
    const std::byte* rows[kMostPixels];
};

// The same with all its pixels in one row, if they are evenly spaced and share their weights.
Convolution flattened(Convolution conv) {
    if (conv.is_pointwise() && conv.weights_row_stride == 0 && rows_abut(conv.output)) {
        conv.input.width = conv.output.width *= conv.output.height;
        conv.input.height = conv.output.height = 1;
    }
    return conv;
}

// How a command is cut into tasks.
struct Blocking {
    Blocking(const Convolution& conv, unsigned threads)
        : rows_stream(pixels_of_a_batch(conv) >= conv.output.channels),
          blocks(panels_of(conv), panel_limit(conv), rows_stream ? 1 : sharers(conv, threads)),
          rectangles(conv.output, pixel_limit(conv), rows_stream ? threads : 1) {}

    bool rows_stream;
    Parts blocks;
    Rectangles rectangles;

private:
    static std::size_t pixels_of_a_batch(const Convolution& conv) {
        return std::size_t{conv.output.width} *
               (conv.weights_row_stride != 0 ? 1 : conv.output.height);
    }

    static std::size_t panels_of(const Convolution& conv) {
        return npu_divide_up(conv.output.channels, kLanes);
    }

    static std::size_t steps_of(const Convolution& conv) {
        return conv.depth() * factor_size(conv.mac) / NPU_LANE_BYTES + kFinishSteps;
    }

    // One row multiplies no faster than its weights are read, which costs as much as eight would.
    static std::size_t steps_of_a_panel(const Convolution& conv) {
        return std::max<std::size_t>(pixels_of_a_batch(conv), 8) * steps_of(conv);
    }

    static unsigned sharers(const Convolution& conv, unsigned threads) {
        return panels_of(conv) * steps_of_a_panel(conv) > kTaskSteps ? threads : 1;
    }

    std::size_t panel_limit(const Convolution& conv) const {
        const std::size_t wanted = rows_stream ? kResidentBytes / (steps_of(conv) * sizeof(Lanes))
                                               : kTaskSteps / steps_of_a_panel(conv);
        return std::min(std::clamp(wanted / kStripPanels * kStripPanels, kStripPanels, kMostPanels),
                        kMostBytes / (steps_of(conv) * sizeof(Lanes)));
    }

    std::size_t pixel_limit(const Convolution& conv) const {
        const npu_window& window = conv.window;
        const std::size_t pixel_bytes =
            conv.input.channels * factor_size(conv.mac) * window.stride_y * window.stride_x;
        const std::size_t wanted = rows_stream ? kTaskSteps / (blocks.largest() * steps_of(conv))
                                               : kResidentBytes / pixel_bytes;
        return std::min({std::clamp(wanted, kStripRows, kMostPixels), pixels_of_a_batch(conv),
                         kMostBytes / (steps_of(conv) * kStepBytes)});
    }
};

class Gemm {
public:
    Gemm(const Convolution& conv, Sram sram, unsigned threads)
        : conv_(flattened(conv)),
          sram_(sram),
          cut_(conv_, threads),
          windows_(conv_, sram, cut_.rectangles),
          panels_(conv_, sram, windows_.runs()),
          sums_(conv, sram),
          steps_(windows_.runs().steps()),
          buffer_bytes_(panels_.buffer_bytes(cut_.blocks.largest())) {}

    bool fits() const {
        return sizeof(Workspace) + buffer_bytes_ + windows_.patch_bytes() +
                   steps_ * sizeof(std::uint32_t) + sizeof(Lanes) <=
               Scratch::kBytes;
    }

    std::uint32_t tasks() const { return cut_.rectangles.count() * cut_.blocks.count; }

    void operator()(std::uint32_t task, Scratch scratch) const {
        Workspace& space = scratch.fresh ? *new (scratch.data) Workspace
                                         : *reinterpret_cast<Workspace*>(scratch.data);
        std::byte* buffer = scratch.data + sizeof space;
        std::byte* patch = buffer + buffer_bytes_;
        auto* offsets = reinterpret_cast<std::uint32_t*>(
            patch + round_up(windows_.patch_bytes(), sizeof(Lanes)));
        if (scratch.fresh) {
            windows_.find_offsets(offsets);
        }

        const std::uint32_t rectangles = cut_.rectangles.count();
        const std::uint32_t index = cut_.rows_stream ? task % rectangles : task / cut_.blocks.count;
        const std::uint32_t block = cut_.rows_stream ? task / rectangles : task % cut_.blocks.count;
        const Rectangle rectangle = cut_.rectangles[index];
        if (std::exchange(space.rectangle, index) != index) {
            windows_.find_windows(rectangle, patch, space.rows);
            windows_.find_starts(space.rows, rectangle.pixels(), offsets, space.row_starts);
        }

        const std::uint32_t panel = cut_.blocks.begin(block);
        const std::uint32_t panels = cut_.blocks.begin(block + 1) - panel;
        const std::uint32_t batch = conv_.weights_row_stride != 0 ? rectangle.y : 0;
        const std::uint64_t name = std::uint64_t{batch} << 32 | block;
        if (std::exchange(space.block, name) != name) {
            for (std::uint32_t i = 0; i < panels; ++i) {
                space.panel_starts[i] = sums_.start((panel + i) * kLanes);
            }
            space.panels = panels_.prepare(batch, panel, panels, buffer, space.panel_starts);
        }

        const Parts strips(rectangle.pixels(), kStripRows);
        const std::uint32_t pixel = rectangle.y * conv_.output.width + rectangle.x;
        const std::uint32_t end = std::min((panel + panels) * kLanes, conv_.output.channels);
        Prefetch prefetch = next_weights(panel, panels, index, rectangle.pixels());
        for (std::uint32_t strip = 0, row = 0; strip < strips.count; ++strip) {
            const std::uint32_t rows = strips.begin(strip + 1) - row;
            for (std::uint32_t i = 0; i < panels; i += kStripPanels) {
                const Product product{.rows = space.rows + row,
                                      .offsets = offsets,
                                      .panels = space.panels + i * panels_.stride(),
                                      .panel_stride = panels_.stride(),
                                      .panel_starts = space.panel_starts + i,
                                      .row_starts = space.row_starts + row,
                                      .prefetch = &prefetch};
                const std::uint32_t channel = (panel + i) * kLanes;
                const Outputs part{pixel + row, rows, channel,
                                   std::min<std::uint32_t>(end, channel + kStripPanels * kLanes)};
                conv_.mac.accumulator_type == NPU_TYPE_I64
                    ? multiply_wide(product, part, space.strip)
                    : multiply(product, part, space.strip);
            }
            apply_chain(conv_, sram_, pixel + row, rows, panel * kLanes, end);
            row += rows;
        }
    }

private:
    // The outputs of a strip.
    struct Outputs {
        std::uint32_t pixel;
        std::uint32_t rows;
        std::uint32_t channel;
        std::uint32_t end;
    };

    void multiply(Product product, Outputs block, Strip& strip) const {
        if (conv_.mac.partial != NPU_SRAM_NONE) {
            resume(product, block, strip);
            product.panel_starts = nullptr;
        }
        Lanes bias[kStripPanels];
        const std::optional<FloatOutput> direct = direct_output(block, bias);
        for (std::size_t left = steps_; left > 0; left -= product.steps) {
            product.steps = left < 2 * kPartSteps ? left : kPartSteps;
            product.output = direct && product.steps == left ? &*direct : nullptr;
            multiply_strip(product, factors_of(conv_.mac), block.rows, block.end - block.channel,
                           strip);
            product.offsets += product.steps;
            product.panels += product.steps * sizeof(Lanes);
            product.panel_starts = nullptr;
        }
        if (!direct) {
            sums_.finish(strip, block.rows, block.pixel, block.channel, block.end);
        }
    }

    std::optional<FloatOutput> direct_output(Outputs block, Lanes* bias) const {
        const npu_feature_map& map = conv_.output;
        const std::uint32_t last_lanes = (block.end - block.channel - 1) % kVectorLanes + 1;
        if (conv_.mac.result.type != NPU_TYPE_F32 || !is_float(conv_.mac.input_type) ||
            (!kIsAvx512 && last_lanes != kVectorLanes) ||
            (!rows_abut(map) && block.pixel % map.width + block.rows > map.width)) {
            return {};
        }
        for (std::uint32_t channel = block.channel; channel < block.end; channel += kLanes) {
            bias[(channel - block.channel) / kLanes] = sums_.bias(channel);
        }
        std::byte* first = sram_.pixel(map, block.pixel / map.width, block.pixel % map.width);
        return FloatOutput{first + block.channel * sizeof(float), map.pixel_stride, last_lanes,
                           bias, &conv_.mac.result};
    }

    // While a block of streamed panels is multiplied, memory is asked for as many bytes after it.
    // Those are the next block, or most likely the next command's first.
    Prefetch next_weights(std::uint32_t panel, std::uint32_t panels, std::uint32_t rectangle,
                          std::uint32_t pixels) const {
        if (conv_.streamed == nullptr) {
            return {reinterpret_cast<std::uintptr_t>(this), 0};
        }
        const std::size_t shares = cut_.rows_stream ? cut_.rectangles.count() : 1;
        const std::size_t bytes = panels * conv_.panel_bytes() / shares;
        const std::size_t steps =
            npu_divide_up(pixels, kTileRows) * npu_divide_up(panels, kStripPanels) * steps_;
        return {reinterpret_cast<std::uintptr_t>(conv_.streamed) +
                    (panel + panels) * conv_.panel_bytes() + rectangle % shares * bytes,
                std::min<std::size_t>(npu_divide_up(bytes, steps), kCacheLine)};
    }

    // In parts that 32 bits can hold, a panel at a time.
    void multiply_wide(Product first, Outputs block, Strip& strip) const {
        for (; block.channel < block.end;
             block.channel += kLanes, first.panels += first.panel_stride) {
            std::array<WideLanes, kStripRows> sums{};
            Product product = first;
            for (std::size_t left = steps_; left > 0; left -= product.steps) {
                product.steps = std::min(left, kExactSteps);
                multiply_strip(product, Factors::Pairs, block.rows, kLanes, strip);
                for (std::size_t i = 0; i < block.rows * kLanes; ++i) {
                    sums[i / kLanes][i % kLanes] += lane<std::int32_t>(strip.data(), i);
                }
                product.offsets += product.steps;
                product.panels += product.steps * sizeof(Lanes);
            }
            sums_.finish(std::span(sums).first(block.rows), block.pixel, block.channel);
        }
    }

    // Both starts of a float are zero, and adding them leaves its bits alone.
    void resume(const Product& product, Outputs block, Strip& strip) const {
        const std::size_t stride = conv_.output.channels * kStepBytes;
        for (std::size_t i = 0; block.channel < block.end; ++i, block.channel += kLanes) {
            for (std::size_t r = 0; r < block.rows; ++r) {
                const std::byte* partial = conv_.partial_sums(sram_, block.pixel + r);
                const Lanes sums =
                    load16<NPU_TYPE_I32>(partial + block.channel * kStepBytes, partial + stride);
                for (std::size_t p = 0; p < kParts; ++p) {
                    strip[i * kStripRows + r].part[p] = hn::Add(
                        sums.part[p],
                        hn::Add(product.panel_starts[i].part[p], all(product.row_starts[r])));
                }
            }
        }
    }

    Convolution conv_;
    Sram sram_;
    Blocking cut_;
    Windows windows_;
    Panels panels_;
    Sums sums_;
    std::size_t steps_;
    std::size_t buffer_bytes_;
};

}  // namespace

bool run_gemm(const Convolution& conv, Sram sram, Workers& workers) {
    if (!has_narrow_factors(conv.mac)) {
        return false;
    }
    const Gemm gemm(conv, sram, workers.threads());
    if (!gemm.fits()) {
        return false;
    }
    workers.run(gemm.tasks(), gemm);
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
