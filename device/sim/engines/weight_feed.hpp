// SPDX-License-Identifier: MIT
// The path by which the DMA engine hands weights to the MAC array, with no stop in SRAM.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "device/sim/engines/geometry.hpp"
#include "device/sim/engines/isa.hpp"
#include "device/sim/engines/workers.hpp"
#include "device/sim/stream/job.hpp"

namespace npu::sim {

class WeightFeed {
public:
    // Evenly spaced runs of bytes, of which so many make a panel of NPU_PANEL_CHANNELS channels.
    struct Stream {
        std::uint32_t region;
        DeviceAddress address;  // or one in SRAM
        std::uint32_t runs;
        std::uint64_t run_bytes;
        std::uint64_t stride;
        std::uint32_t runs_in_panel;
    };

    WeightFeed(Sram sram, Workers& workers, Isa isa);

    // Calls use(first channel, weights) for each panel, on any thread, to multiply m rows of k. The
    // panel's runs have no gaps between them, and zeros stand for those past the stream's end.
    template <typename Use>
    void run(const Stream& stream, std::uint32_t m, std::uint32_t k, JobMemory& memory,
             const Use& use) {
        const std::uint32_t panels = npu_divide_up(stream.runs, stream.runs_in_panel);
        const std::uint64_t panel_work =
            std::uint64_t{NPU_PANEL_CHANNELS} * k * std::max(m, kRowsPerRead);
        const std::uint32_t per_task = npu_divide_up(kTaskWork, panel_work);
        const std::uint32_t per_batch = std::max<std::uint64_t>(
            std::min(work_between_checkpoints_ / panel_work, kBatchRuns / stream.runs_in_panel),
            workers_.threads());

        // Polling ends the life of pointers into memory, so each batch maps its own.
        for (std::uint32_t first = 0; first < panels; first += per_batch) {
            if (first != 0) {
                workers_.checkpoint();
            }
            const std::uint32_t count = std::min(per_batch, panels - first);
            map(stream, first, count, memory);
            workers_.run_unpolled(npu_divide_up(count, per_task), [&](auto task, Scratch scratch) {
                const std::uint32_t end = std::min(count, (task + 1) * per_task);
                for (std::uint32_t i = task * per_task; i < end; ++i) {
                    use((first + i) * NPU_PANEL_CHANNELS, panel(i, scratch));
                }
            });
        }
    }

    // Calls use(first channel, weights) on the device thread for a few panels at a time, which lie
    // side by side. `use` may have the workers help, but no poll comes before it returns.
    void run_in_blocks(const Stream& stream, std::uint64_t panel_work, JobMemory& memory,
                       const std::function<void(std::uint32_t, std::span<const std::byte>)>& use);

private:
    // Work is counted in multiply-adds. Reading a weight takes as long as using it for so many
    // rows.
    static constexpr std::uint32_t kRowsPerRead = 16;
    static constexpr std::uint64_t kTaskWork = 1 << 19;
    // However short a run is, mapping it may take a walk of the page tables.
    static constexpr std::uint64_t kBatchRuns = 16384;

    struct Piece {
        std::uint64_t position;  // among the bytes of the panels in hand
        std::span<const std::byte> bytes;
    };

    void map(const Stream& stream, std::uint32_t first_panel, std::uint32_t panels,
             JobMemory& memory);
    const std::byte* panel(std::uint32_t index, Scratch scratch) const;

    Sram sram_;
    Workers& workers_;
    std::uint64_t work_between_checkpoints_;

    std::uint64_t panel_bytes_ = 0;
    std::vector<Piece> pieces_;
    std::vector<std::byte> gathered_;
    std::uint32_t least_block_;  // of panels
};

}  // namespace npu::sim
