// SPDX-License-Identifier: MIT
// CONV and MATMUL, of bytes or of floats.
//
// A task multiplies a rectangle of pixels by a block of panels. The blocks of the smaller operand
// are as large as the L2 cache allows, and a thread keeps what it has prepared of them from task to
// task, while the larger operand streams past in small ones.
#include <algorithm>
#include <new>
#include <utility>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/factors.hpp"
#include "device/sim/engines/avx512/avx512.hpp"
#include "device/sim/engines/avx512/gemm_kernel.hpp"
#include "device/sim/engines/avx512/panels.hpp"
#include "device/sim/engines/avx512/results.hpp"
#include "device/sim/engines/avx512/windows.hpp"

NPU_AVX512_BEGIN
namespace npu::sim::avx512 {
namespace {

constexpr std::size_t kResidentBytes = 384 << 10;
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
    if (conv.is_pointwise() && conv.weights_row_stride == 0) {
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

    static std::size_t factor_size(const Convolution& conv) {
        return is_float(conv.mac.input_type) ? sizeof(float) : 1;
    }

    static std::size_t steps_of(const Convolution& conv) {
        return conv.depth() * factor_size(conv) / NPU_LANE_BYTES + kFinishSteps;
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
        return std::clamp(wanted / kStripPanels * kStripPanels, kStripPanels, kMostPanels);
    }

    std::size_t pixel_limit(const Convolution& conv) const {
        const npu_window& window = conv.window;
        const std::size_t pixel_bytes =
            conv.input.channels * factor_size(conv) * window.stride_y * window.stride_x;
        const std::size_t wanted = rows_stream ? kTaskSteps / (blocks.largest() * steps_of(conv))
                                               : kResidentBytes / pixel_bytes;
        return std::min(std::clamp(wanted, kStripRows, kMostPixels), pixels_of_a_batch(conv));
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

    // Large strides and dilations make a patch that is mostly never read.
    bool is_worthwhile() const {
        const Int128 patch = windows_.patch_bytes();
        const std::size_t pixels =
            cut_.rectangles.bands.largest() * cut_.rectangles.pieces.largest();
        return patch <= sizeof(Lanes) * (pixels * steps_ + 1) &&
               sizeof(Workspace) + buffer_bytes_ + patch + steps_ * sizeof(std::uint32_t) +
                       sizeof(Lanes) <=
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
                store(&space.panel_starts[i], sums_.start((panel + i) * kLanes));
            }
            space.panels = panels_.prepare(batch, panel, panels, buffer, space.panel_starts);
        }

        const Parts strips(rectangle.pixels(), kStripRows);
        const std::uint32_t pixel = rectangle.y * conv_.output.width + rectangle.x;
        for (std::uint32_t strip = 0, row = 0; strip < strips.count; ++strip) {
            const std::uint32_t rows = strips.begin(strip + 1) - row;
            for (std::uint32_t i = 0; i < panels; i += kStripPanels) {
                const Product product{.rows = space.rows + row,
                                      .offsets = offsets,
                                      .panels = space.panels + i * panels_.stride(),
                                      .panel_stride = panels_.stride(),
                                      .panel_starts = space.panel_starts + i,
                                      .row_starts = space.row_starts + row};
                multiply(product, rows, std::min<std::size_t>(panels - i, kStripPanels),
                         pixel + row, (panel + i) * kLanes, space.strip);
            }
            row += rows;
        }
    }

private:
    void multiply(Product product, std::size_t rows, std::size_t panels, std::uint32_t pixel,
                  std::uint32_t channel, Strip& strip) const {
        if (conv_.mac.partial != NPU_SRAM_NONE) {
            resume(product, rows, panels, pixel, channel, strip);
            product.panel_starts = nullptr;
        }
        for (std::size_t left = steps_; left > 0; left -= product.steps) {
            product.steps = left < 2 * kPartSteps ? left : kPartSteps;
            multiply_strip(product, is_float(conv_.mac.input_type), rows, panels, strip);
            product.offsets += product.steps;
            product.panels += product.steps * sizeof(Lanes);
            product.panel_starts = nullptr;
        }
        sums_.finish(strip, rows, pixel, channel,
                     std::min<std::uint32_t>(channel + panels * kLanes, conv_.output.channels));
    }

    // Both starts of a float are zero, and adding them leaves its bits alone.
    void resume(const Product& product, std::size_t rows, std::size_t panels, std::size_t pixel,
                std::size_t channel, Strip& strip) const {
        const std::size_t channels = conv_.output.channels;
        for (std::size_t p = 0; p < panels; ++p, channel += kLanes) {
            for (std::size_t r = 0; r < rows; ++r) {
                const std::byte* partial =
                    sram_.at(conv_.mac.partial + ((pixel + r) * channels + channel) * 4);
                const __m512i start = _mm512_add_epi32(load(&product.panel_starts[p]),
                                                       _mm512_set1_epi32(product.row_starts[r]));
                store(&strip[p * kStripRows + r],
                      _mm512_add_epi32(load_first(partial, channels - channel), start));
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
    const bool floats = is_float(conv.mac.input_type) && avx2::has_narrow_factors(conv.mac);
    if (floats ? avx2::has_few_rows(conv) : !multiplies_bytes(conv.mac)) {
        return false;
    }
    const Gemm gemm(conv, sram, workers.threads());
    if (!gemm.is_worthwhile()) {
        return false;
    }
    workers.run(gemm.tasks(), gemm);
    return true;
}

}  // namespace npu::sim::avx512
NPU_AVX512_END
