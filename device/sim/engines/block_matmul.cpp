// SPDX-License-Identifier: MIT
#include "device/sim/engines/block_matmul.hpp"

#include <algorithm>

namespace npu::sim {
namespace {

// Work is counted in multiply-adds. Reading a weight takes as long as using it for this many rows.
constexpr std::uint32_t kRowsPerRead = 16;
constexpr std::uint64_t kTaskWork = 1 << 19;
constexpr std::uint32_t kTaskSlices = 1024;

// The largest format takes 1.08 bytes for each weight.
static_assert(2 * NPU_MAX_BLOCK_DEPTH * NPU_PANEL_CHANNELS <= Scratch::kBytes);

}  // namespace

BlockEngine::BlockEngine(Sram sram, Workers& workers, Isa isa)
    : sram_(sram),
      workers_(workers),
      work_between_checkpoints_(std::uint64_t{workers.threads()}
                                << (isa == Isa::Scalar ? 20 : 26)) {
#ifdef __x86_64__
    if (isa != Isa::Scalar) {
        quantize_ = avx2::quantize;
        multiply_ = isa == Isa::Avx2 ? avx2::multiply : avx512::multiply;
    }
#endif
}

void BlockEngine::run(const npu_cmd_block_matmul& command, JobMemory& memory,
                      DeviceAddress region) {
    quantize_input(command);

    const std::uint32_t panels = npu_divide_up(command.n, NPU_PANEL_CHANNELS);
    const std::uint64_t panel_work =
        std::uint64_t{NPU_PANEL_CHANNELS} * command.k * std::max(command.m, kRowsPerRead);
    const std::uint32_t per_task = npu_divide_up(kTaskWork, panel_work);
    const std::uint32_t per_batch =
        std::max<std::uint64_t>(work_between_checkpoints_ / panel_work, workers_.threads());

    // Polling ends the life of pointers into memory, so each batch maps its own.
    for (std::uint32_t first = 0; first < panels; first += per_batch) {
        if (first != 0) {
            workers_.checkpoint();
        }
        const std::uint32_t count = std::min(per_batch, panels - first);
        map_panels(command, memory,
                   region + command.weights + std::uint64_t{first} * command.panel_stride, count);
        workers_.run_unpolled(npu_divide_up(count, per_task), [&](std::uint32_t task, Scratch own) {
            for (std::uint32_t i = task * per_task; i < std::min(count, (task + 1) * per_task);
                 ++i) {
                const std::uint32_t channel = (first + i) * NPU_PANEL_CHANNELS;
                multiply_({command, input_.data(), contiguous_panel(i, own),
                           sram_.at(command.output + channel * sizeof(float)),
                           std::min<std::uint32_t>(NPU_PANEL_CHANNELS, command.n - channel)});
            }
        });
    }
}

void BlockEngine::quantize_input(const npu_cmd_block_matmul& command) {
    constexpr std::uint32_t kBand = PanelProduct::kBand;
    const std::uint32_t slices = command.k / NPU_SLICE;
    const std::uint32_t bands = npu_divide_up(command.m, kBand);
    input_.resize(std::max<std::size_t>(input_.size(), bands * kBand * slices));
    const std::uint64_t grain = npu_divide_up(kTaskSlices, kBand * slices) * kBand;
    workers_.split(command.m, grain, [&](std::uint32_t begin, std::uint32_t end) {
        for (std::uint32_t row = begin; row < end; ++row) {
            const std::byte* from =
                sram_.at(command.input + std::uint64_t{row} * command.input_stride);
            InputSlice* to = &input_[PanelProduct::first_slice(row, command.k)];
            for (std::size_t s = 0; s < slices; ++s) {
                quantize_(from + s * NPU_SLICE * sizeof(float), command.format, to[s * kBand]);
            }
        }
    });
}

void BlockEngine::map_panels(const npu_cmd_block_matmul& command, JobMemory& memory,
                             DeviceAddress first, std::uint32_t count) {
    const std::uint64_t bytes = npu_panel_bytes(command.format, command.k);
    const bool adjacent = command.panel_stride == bytes;
    pieces_.clear();
    first_piece_.assign(1, 0);
    std::span<const std::byte> mapped;  // what is left of the latest mapping
    for (std::uint64_t panel = 0; panel < count; ++panel) {
        for (std::uint64_t done = 0; done < bytes;) {
            if (mapped.empty()) {
                const DeviceAddress at = first + panel * command.panel_stride + done;
                const std::uint64_t size = (adjacent ? count - panel : 1) * bytes - done;
                mapped = command.region == NPU_REGION_SRAM ? std::span(sram_.at(at), size)
                                                           : memory.map(at, size, Access::Read);
            }
            const std::size_t size = std::min<std::uint64_t>(mapped.size(), bytes - done);
            pieces_.push_back(mapped.first(size));
            mapped = mapped.subspan(size);
            done += size;
        }
        first_piece_.push_back(pieces_.size());
    }
}

const std::byte* BlockEngine::contiguous_panel(std::uint32_t index, Scratch scratch) const {
    const std::span pieces(pieces_.begin() + first_piece_[index],
                           pieces_.begin() + first_piece_[index + 1]);
    if (pieces.size() == 1) {
        return pieces[0].data();
    }
    std::byte* next = scratch.data;
    for (const std::span<const std::byte> piece : pieces) {
        next = std::ranges::copy(piece, next).out;
    }
    return scratch.data;
}

}  // namespace npu::sim
