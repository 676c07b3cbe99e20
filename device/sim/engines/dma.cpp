// SPDX-License-Identifier: MIT
#include "device/sim/engines/dma.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "device/sim/engines/arithmetic.hpp"
#include "device/sim/engines/decompressor.hpp"

namespace npu::sim {
namespace {

constexpr std::size_t kLargestPiece = 16 << 10;
// Below this, handing part of a copy to another thread takes longer than making it.
constexpr std::size_t kSharedCopyBytes = 48 << 10;
// Effort is counted in bytes moved, and a run costs this much besides.
constexpr std::size_t kRunEffort = 256;
constexpr std::size_t kCheckpointEffort = 2 << 20;

std::int64_t index_at(Sram sram, const npu_cmd_indexed& command, const Position& position) {
    const npu_dma_operand& indices = command.indices;
    return read_integer(sram.at(indices.offset + offset_of(indices.stride, position)),
                        command.index_type);
}

void add_element(std::byte* to, const std::byte* from, ElementType type) {
    if (is_float(type)) {
        write_float(to, type, read_float(to, type) + read_float(from, type));
    } else {
        write_integer(to, type, add(read_integer(to, type), read_integer(from, type)));
    }
}

// Moves the innermost dimensions into the run while both sides are contiguous over them.
npu_cmd_copy with_longest_run(npu_cmd_copy copy) {
    for (int d = NPU_DIMS - 1; d >= 0; --d) {
        if (copy.source.stride[d] == copy.run && copy.destination.stride[d] == copy.run) {
            copy.run *= std::exchange(copy.extent[d], 1);
        }
    }
    return copy;
}

}  // namespace

void read_memory(JobMemory& memory, DeviceAddress from, std::span<std::byte> to) {
    while (!to.empty()) {
        const std::span<std::byte> part = memory.map(from, to.size(), Access::Read);
        std::memcpy(to.data(), part.data(), part.size());
        from += part.size();
        to = to.subspan(part.size());
    }
}

// One side of a transfer, in SRAM or in memory. Offsets are from the operand's own.
class DmaEngine::Port {
public:
    Port(const npu_dma_operand& operand, Sram sram, JobMemory& memory, DeviceAddress region)
        : sram_(sram),
          memory_(operand.region == NPU_REGION_SRAM ? nullptr : &memory),
          base_(operand.offset + (memory_ != nullptr ? region : 0)) {}

    // A non-empty prefix of the bytes asked for.
    std::span<std::byte> map(std::uint64_t offset, std::size_t size, Access access) {
        return memory_ != nullptr ? memory_->map(base_ + offset, size, access)
                                  : std::span(sram_.at(base_ + offset), size);
    }

    void read(std::uint64_t offset, std::span<std::byte> to) {
        if (memory_ != nullptr) {
            read_memory(*memory_, base_ + offset, to);
        } else {
            std::memcpy(to.data(), sram_.at(base_ + offset), to.size());
        }
    }

    void write(std::uint64_t offset, std::span<const std::byte> from) {
        while (!from.empty()) {
            const std::span<std::byte> part = map(offset, from.size(), Access::Write);
            std::memcpy(part.data(), from.data(), part.size());
            offset += part.size();
            from = from.subspan(part.size());
        }
    }

private:
    Sram sram_;
    JobMemory* memory_;
    std::uint64_t base_;
};

DmaEngine::DmaEngine(Sram sram, Workers& workers) : sram_(sram), workers_(workers) {
    pieces_.reserve(kCheckpointEffort / kRunEffort + 1);
}

void DmaEngine::run(const npu_cmd_copy& command, JobMemory& memory, DeviceAddress region) {
    begin();
    const npu_cmd_copy copy = with_longest_run(command);
    Port source(copy.source, sram_, memory, region);
    Port destination(copy.destination, sram_, memory, region);
    const Extents extents = std::to_array(copy.extent);
    Position position{};
    for (std::uint32_t left = count_of(extents); left > 0; --left, advance(position, extents)) {
        queue(destination, offset_of(copy.destination.stride, position), source,
              offset_of(copy.source.stride, position), copy.run);
    }
    flush();
}

void DmaEngine::run(const npu_cmd_fill& command, JobMemory& memory, DeviceAddress region) {
    begin();
    std::array<std::uint64_t, 128> repeated;
    repeated.fill(command.pattern);
    const auto pattern = std::as_bytes(std::span(repeated));

    Port destination(command.destination, sram_, memory, region);
    const Extents extents = std::to_array(command.extent);
    Position position{};
    for (std::uint32_t left = count_of(extents); left > 0; --left, advance(position, extents)) {
        const std::uint64_t offset = offset_of(command.destination.stride, position);
        for (std::size_t done = 0; done < command.run; done += pattern.size()) {
            const std::size_t size = std::min(pattern.size(), command.run - done);
            destination.write(offset + done, pattern.first(size));
            pace(size);
        }
    }
}

void DmaEngine::run(const npu_cmd_indexed& command, JobMemory& memory, DeviceAddress region) {
    begin();
    const Extents extents = std::to_array(command.extent);
    Position position{};
    for (std::uint32_t left = count_of(extents); left > 0; --left, advance(position, extents)) {
        const auto index = static_cast<std::uint64_t>(index_at(sram_, command, position));
        if (index >= command.rows) {
            throw Fault{NPU_FAULT_INDEX, index};
        }
        pace(0);
    }

    Port table(command.table, sram_, memory, region);
    Port data(command.data, sram_, memory, region);
    for (std::uint32_t left = count_of(extents); left > 0; --left, advance(position, extents)) {
        const std::uint64_t row = offset_of(command.table.stride, position) +
                                  index_at(sram_, command, position) * command.row_stride;
        const std::uint64_t dense = offset_of(command.data.stride, position);
        if (command.header.opcode == NPU_OP_GATHER) {
            queue(data, dense, table, row, command.run);
            continue;
        }
        // Rows may repeat, so they are written in order and not queued.
        const std::span<const std::byte> run = data.map(dense, command.run, Access::Read);
        if (command.add_type == NPU_TYPE_NONE) {
            table.write(row, run);
        } else {
            add_run(table, row, run.data(), run.size(), command.add_type);
        }
        pace(run.size());
    }
    flush();
}

void DmaEngine::run(const npu_cmd_decompress& command, JobMemory& memory, DeviceAddress region) {
    begin();
    compressed_.resize(command.source_size);
    Port({.region = command.region, .offset = command.offset}, sram_, memory, region)
        .read(0, compressed_);
    Decompressor decompressor(compressed_);
    for (std::size_t done = 0; done < command.size; done += kLargestPiece) {
        decompressor.decode(
            {sram_.at(command.destination + done), std::min(kLargestPiece, command.size - done)});
        workers_.checkpoint();
    }
}

// Goes through a buffer because an element may straddle two pages.
void DmaEngine::add_run(Port& table, std::uint64_t offset, const std::byte* data, std::size_t size,
                        ElementType type) {
    std::array<std::byte, 1024> buffer;
    for (std::size_t done = 0; done < size; done += buffer.size()) {
        const std::span part(buffer.data(), std::min(buffer.size(), size - done));
        table.read(offset + done, part);
        for (std::size_t at = 0; at < part.size(); at += size_of(type)) {
            add_element(&part[at], data + done + at, type);
        }
        table.write(offset + done, part);
    }
}

// Drops what a command that faulted left queued.
void DmaEngine::begin() {
    pieces_.clear();
    queued_bytes_ = 0;
    effort_ = 0;
}

void DmaEngine::queue(Port& to, std::uint64_t to_offset, Port& from, std::uint64_t from_offset,
                      std::size_t size) {
    for (std::size_t done = 0; done < size;) {
        const auto source =
            from.map(from_offset + done, std::min(size - done, kLargestPiece), Access::Read);
        const auto destination = to.map(to_offset + done, source.size(), Access::Write);
        pieces_.push_back({destination.data(), source.data(), destination.size()});
        queued_bytes_ += destination.size();
        done += destination.size();
        pace(destination.size());
    }
}

// Each thread copies the share that it is likely to use in the next compute command.
void DmaEngine::flush() {
    const std::size_t tasks =
        queued_bytes_ < kSharedCopyBytes ? 1 : npu_divide_up(queued_bytes_, kLargestPiece);
    workers_.run_unpolled(tasks, [&](std::size_t task, Scratch) {
        const std::size_t end = (task + 1) * pieces_.size() / tasks;
        for (std::size_t i = task * pieces_.size() / tasks; i < end; ++i) {
            std::memcpy(pieces_[i].to, pieces_[i].from, pieces_[i].size);
        }
    });
    begin();
}

void DmaEngine::pace(std::size_t bytes) {
    effort_ += kRunEffort + bytes;
    if (effort_ >= kCheckpointEffort) {
        flush();
        workers_.checkpoint();
    }
}

}  // namespace npu::sim
