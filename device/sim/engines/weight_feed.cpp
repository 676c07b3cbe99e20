// SPDX-License-Identifier: MIT
#include "device/sim/engines/weight_feed.hpp"

#include <cstring>

namespace npu::sim {

// No weight is larger than an fp32.
static_assert(sizeof(float) * NPU_MAX_STREAM_DEPTH * NPU_PANEL_CHANNELS <= Scratch::kBytes);

WeightFeed::WeightFeed(Sram sram, Workers& workers, Isa isa)
    : sram_(sram),
      workers_(workers),
      work_between_checkpoints_(std::uint64_t{workers.threads()} << (isa == Isa::Scalar ? 20 : 26)),
      least_block_(isa == Isa::Scalar ? 1 : 4 * workers.threads()) {}

void WeightFeed::run_in_blocks(
    const Stream& stream, std::uint64_t panel_work, JobMemory& memory,
    const std::function<void(std::uint32_t, std::span<const std::byte>)>& use) {
    constexpr std::uint64_t kMostBytes = 1 << 20;
    const std::uint64_t most =
        std::min(work_between_checkpoints_ / panel_work, kMostBytes / stream.run_bytes);
    const auto block =
        static_cast<std::uint32_t>(std::max<std::uint64_t>(most / least_block_, 1) * least_block_);
    for (std::uint32_t first = 0; first < stream.runs; first += block) {
        if (first != 0) {
            workers_.checkpoint();
        }
        const std::uint32_t count = std::min(block, stream.runs - first);
        map(stream, first, count, memory);
        const Workers::Unpolled unpolled(workers_);
        if (pieces_.size() == 1) {
            use(first * NPU_PANEL_CHANNELS, pieces_[0].bytes);
            continue;
        }
        // A guest's pages are scattered.
        gathered_.resize(std::max(gathered_.size(), count * stream.run_bytes + kCacheLine));
        std::byte* const to =
            gathered_.data() + -reinterpret_cast<std::uintptr_t>(gathered_.data()) % kCacheLine;
        workers_.split(pieces_.size(), 16, [&](std::uint32_t begin, std::uint32_t end) {
            for (const Piece& piece : std::span(pieces_).subspan(begin, end - begin)) {
                std::memcpy(to + piece.position, piece.bytes.data(), piece.bytes.size());
            }
        });
        use(first * NPU_PANEL_CHANNELS, {to, count * stream.run_bytes});
    }
}

void WeightFeed::map(const Stream& stream, std::uint32_t first_panel, std::uint32_t panels,
                     JobMemory& memory) {
    const std::uint64_t first = std::uint64_t{first_panel} * stream.runs_in_panel;
    const std::uint64_t runs =
        std::min(std::uint64_t{panels} * stream.runs_in_panel, stream.runs - first);
    const std::uint64_t total = runs * stream.run_bytes;
    const std::uint64_t unbroken = stream.stride == stream.run_bytes ? total : stream.run_bytes;

    panel_bytes_ = stream.runs_in_panel * stream.run_bytes;
    pieces_.clear();
    for (std::uint64_t done = 0; done < total;) {
        const DeviceAddress at =
            stream.address + (first + done / unbroken) * stream.stride + done % unbroken;
        const std::uint64_t size = unbroken - done % unbroken;
        const std::span<const std::byte> bytes = stream.region == NPU_REGION_SRAM
                                                     ? std::span(sram_.at(at), size)
                                                     : memory.map(at, size, Access::Read);
        if (!pieces_.empty() && std::to_address(pieces_.back().bytes.end()) == bytes.data()) {
            pieces_.back().bytes = {pieces_.back().bytes.data(),
                                    pieces_.back().bytes.size() + bytes.size()};
        } else {
            pieces_.push_back({done, bytes});
        }
        done += bytes.size();
    }
}

const std::byte* WeightFeed::panel(std::uint32_t index, Scratch scratch) const {
    const std::uint64_t begin = index * panel_bytes_;
    auto piece = std::ranges::upper_bound(pieces_, begin, {}, &Piece::position) - 1;
    std::span<const std::byte> bytes = piece->bytes.subspan(begin - piece->position);
    if (bytes.size() >= panel_bytes_) {
        return bytes.data();
    }

    std::span<std::byte> room(scratch.data, panel_bytes_);
    while (!room.empty() && !bytes.empty()) {
        const std::size_t size = std::min(bytes.size(), room.size());
        std::copy_n(bytes.data(), size, room.data());
        room = room.subspan(size);
        bytes = ++piece != pieces_.end() ? piece->bytes : std::span<const std::byte>{};
    }
    std::ranges::fill(room, std::byte{0});
    return scratch.data;
}

}  // namespace npu::sim
