// SPDX-License-Identifier: MIT
// CONV and MATMUL.
//
// A task multiplies a block of pixels by a block of panels. Each thread widens what it needs into
// its own scratch memory. The blocks of the smaller operand are as large as the L2 cache allows and
// stay there from task to task, while the larger operand streams past in small ones.
#include <algorithm>
#include <new>
#include <utility>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/gemm_kernel.hpp"
#include "device/sim/engines/avx2/panels.hpp"
#include "device/sim/engines/avx2/patches.hpp"
#include "device/sim/engines/avx2/sums.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

constexpr std::size_t kResidentBytes = 288 << 10;
constexpr std::size_t kStreamedBytes = 12 << 10;
constexpr std::size_t kStripRows = 16 * kTileRows;
// Rows times panels times steps: the least that repays a task's overhead.
constexpr std::size_t kTaskSteps = 4096;

// The start of a thread's scratch memory. The widened panels follow, and then the widened rows.
struct Workspace {
    static constexpr std::uint64_t kNothing = UINT64_MAX;

    std::uint64_t row_block = kNothing;  // which ones are widened
    std::uint64_t panel_block = kNothing;
    Lanes strip[kStripRows];
    WideLanes wide_strip[kStripRows];
};

// The size of the fewest, and then smallest, blocks of at most `limit` that cover `total`.
std::size_t even_block(std::size_t total, std::size_t limit) {
    return npu_divide_up(total, npu_divide_up(total, std::max<std::size_t>(limit, 1)));
}

class Gemm {
public:
    Gemm(const Convolution& conv, Sram sram)
        : conv_(conv),
          sram_(sram),
          sums_(conv, sram),
          batches_(conv.weights_row_stride != 0 ? conv.output.height : 1),
          rows_(conv.output.height / batches_ * conv.output.width),
          panels_(npu_divide_up(conv.output.channels, kLanes)),
          steps_(steps_of(conv)),
          pitch_(patch_pitch(conv)),
          panel_steps_(round_up(steps_, kStepBlock)),
          rows_stream_(rows_ >= conv.output.channels) {
        if (rows_stream_) {
            block_panels_ = even_block(panels_, kResidentBytes / (panel_steps_ * sizeof(Lanes)));
            const std::size_t wanted = std::max({std::min(kStreamedBytes / pitch_, kStripRows),
                                                 kTaskSteps / (block_panels_ * steps_), kTileRows});
            block_rows_ = round_up(wanted, 2 * kTileRows);
        } else {
            block_rows_ = round_up(even_block(rows_, kResidentBytes / pitch_), kTileRows);
            block_panels_ = npu_divide_up(kTaskSteps, block_rows_ * steps_);
        }
        block_rows_ = std::min(block_rows_, rows_);
        block_panels_ = std::min(block_panels_, panels_);
        row_blocks_ = npu_divide_up(rows_, block_rows_);
        panel_blocks_ = npu_divide_up(panels_, block_panels_);
    }

    std::size_t scratch_bytes() const {
        return sizeof(Workspace) + block_panels_ * panel_steps_ * sizeof(Lanes) +
               block_rows_ * pitch_;
    }

    std::uint32_t tasks() const { return batches_ * row_blocks_ * panel_blocks_; }

    void operator()(std::uint32_t task, Scratch scratch) const {
        Workspace& space = scratch.fresh ? *new (scratch.data) Workspace
                                         : *reinterpret_cast<Workspace*>(scratch.data);
        auto* panels = reinterpret_cast<Lanes*>(&space + 1);
        auto* rows = reinterpret_cast<std::byte*>(panels + block_panels_ * panel_steps_);

        const std::uint32_t batch = task / (row_blocks_ * panel_blocks_);
        const std::uint32_t block = task % (row_blocks_ * panel_blocks_);
        const std::uint32_t row_block = rows_stream_ ? block % row_blocks_ : block / panel_blocks_;
        const std::uint32_t panel_block =
            rows_stream_ ? block / row_blocks_ : block % panel_blocks_;

        const std::uint32_t pixel = batch * rows_ + row_block * block_rows_;
        const std::uint32_t count = std::min(block_rows_, rows_ - row_block * block_rows_);
        if (replace(space.row_block, batch * row_blocks_ + row_block)) {
            widen_patches(conv_, sram_, pixel, count, rows);
        }

        const bool widen = replace(space.panel_block, batch * panel_blocks_ + panel_block);
        const std::byte* weights = conv_.weights(sram_, batch);
        const std::size_t first = panel_block * block_panels_;
        for (std::size_t panel = first; panel < std::min(first + block_panels_, panels_); ++panel) {
            Lanes* widened = panels + (panel - first) * panel_steps_;
            const auto* factors = reinterpret_cast<const std::byte*>(widened);
            if (weights_are_factors(conv_.mac)) {
                factors = weights + panel * conv_.panel_bytes();
            } else if (widen) {
                widen_panel(conv_, sram_, batch, panel, widened);
            }
            multiply(rows, factors, pixel, count, panel * kLanes, space);
        }
    }

private:
    // Says whether the block is another than the one held.
    static bool replace(std::uint64_t& held, std::uint64_t block) {
        return std::exchange(held, block) != block;
    }

    void multiply(const std::byte* rows, const std::byte* panel, std::uint32_t pixel,
                  std::size_t count, std::uint32_t channel, Workspace& space) const {
        const Lanes start = sums_.start(channel);
        Product product{.pitch = pitch_,
                        .panel = panel,
                        .steps = steps_,
                        .floats = is_float(conv_.mac.input_type),
                        .half_width = conv_.output.channels - channel <= kLanes / 2};
        for (std::size_t done = 0; done < count; done += kStripRows) {
            const std::span strip(space.strip, std::min(count - done, kStripRows));
            product.rows = rows + done * pitch_;
            if (conv_.mac.accumulator_type == NPU_TYPE_I64) {
                const std::span wide(space.wide_strip, strip.size());
                multiply_wide_strip(product, strip, wide);
                sums_.finish(wide, pixel + done, channel);
                continue;
            }
            const bool resumes = conv_.mac.partial != NPU_SRAM_NONE;
            if (resumes) {
                sums_.resume(strip, pixel + done, channel);
            }
            multiply_strip(product, resumes ? nullptr : &start, strip);
            sums_.finish(strip, pixel + done, channel);
        }
    }

    const Convolution& conv_;
    Sram sram_;
    Sums sums_;
    std::size_t batches_;  // output rows that have weights of their own
    std::size_t rows_;     // pixels of a batch
    std::size_t panels_;
    std::size_t steps_;
    std::size_t pitch_;
    std::size_t panel_steps_;
    bool rows_stream_;
    std::size_t block_rows_;
    std::size_t block_panels_;
    std::uint32_t row_blocks_;
    std::uint32_t panel_blocks_;
};

}  // namespace

bool run_gemm(const Convolution& conv, Sram sram, Workers& workers) {
    if (!has_narrow_factors(conv.mac)) {
        return false;
    }
    const Gemm gemm(conv, sram);
    if (gemm.scratch_bytes() > Scratch::kBytes) {
        return false;
    }
    workers.run(gemm.tasks(), gemm);
    return true;
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
