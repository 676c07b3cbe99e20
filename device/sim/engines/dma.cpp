// SPDX-License-Identifier: MIT
#include "device/sim/engines/dma.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "device/sim/engines/decompressor.hpp"
#include "device/sim/engines/spec.hpp"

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

// Runs that are short and close enough for many to be mapped at once.
struct DmaEngine::Line {
    // The dimension along which the memory is contiguous, however far apart the runs are in SRAM.
    // Or else the innermost one that will do; or else a single run. Its extent becomes 1.
    static Line take_from(const npu_cmd_copy& copy, Extents& extents) {
        const bool reads_sram = copy.source.region == NPU_REGION_SRAM;
        const npu_dma_operand& far = reads_sram ? copy.destination : copy.source;
        const npu_dma_operand& near = reads_sram ? copy.source : copy.destination;
        const auto is_close = [](std::int64_t stride) { return stride >= 0 && stride <= 4096; };
        const auto along = [&](int d) -> Line {
            return {
                copy.run, std::exchange(extents[d], 1), copy.destination.stride[d],
                copy.source.stride[d],
                std::ptrdiff_t{kLargestPiece} / std::max<std::ptrdiff_t>(copy.run, far.stride[d])};
        };
        for (int d = NPU_DIMS - 1; d >= 0 && copy.run <= 1024; --d) {
            if (extents[d] >= 16 && far.stride[d] == copy.run && near.stride[d] >= 0) {
                return along(d);
            }
        }
        for (int d = NPU_DIMS - 1; d >= 0 && copy.run <= 1024; --d) {
            if (extents[d] >= 4 && is_close(far.stride[d]) && is_close(near.stride[d])) {
                return along(d);
            }
        }
        return {copy.run, 1, 0, 0, 1};
    }

    // How many of `wanted` runs lie wholly in the bytes.
    std::ptrdiff_t runs_in(std::span<const std::byte> bytes, std::ptrdiff_t stride,
                           std::ptrdiff_t wanted) const {
        const std::ptrdiff_t spare = std::ssize(bytes) - run;
        return spare < 0 ? 0 : spare >= (wanted - 1) * stride ? wanted : spare / stride + 1;
    }

    std::ptrdiff_t run;
    std::ptrdiff_t count;
    std::ptrdiff_t to_stride;
    std::ptrdiff_t from_stride;
    std::ptrdiff_t most;  // runs in a piece
};

DmaEngine::DmaEngine(Sram sram, Workers& workers) : sram_(sram), workers_(workers) {
    pieces_.reserve(kCheckpointEffort / kRunEffort + 1);
}

void DmaEngine::run(const npu_cmd_copy& command, JobMemory& memory, DeviceAddress region) {
    begin();
    const npu_cmd_copy copy = with_longest_run(command);
    Port source(copy.source, sram_, memory, region);
    Port destination(copy.destination, sram_, memory, region);
    Extents extents = std::to_array(copy.extent);
    const Line line = Line::take_from(copy, extents);
    Position position{};
    for (std::uint32_t left = count_of(extents); left > 0; --left, advance(position, extents)) {
        queue_line(destination, offset_of(copy.destination.stride, position), source,
                   offset_of(copy.source.stride, position), line);
    }
    flush();
}

void DmaEngine::run(const npu_cmd_fill& command, JobMemory& memory, DeviceAddress region) {
    begin();
    std::array<std::uint64_t, 128> repeated;
    repeated.fill(command.pattern);
    const auto pattern = std::as_bytes(std::span(repeated));

    Port destination(command.destination, sram_, memory, region);
    Extents extents = std::to_array(command.extent);
    const bool in_lines =
        command.destination.region == NPU_REGION_SRAM && command.run <= pattern.size();
    const std::uint32_t line = in_lines ? std::exchange(extents.back(), 1) : 1;
    Position position{};
    for (std::uint32_t left = count_of(extents); left > 0; --left, advance(position, extents)) {
        const std::uint64_t offset = offset_of(command.destination.stride, position);
        if (line > 1) {
            StridedCopy{sram_.at(command.destination.offset + offset), pattern.data(), command.run,
                        line, command.destination.stride[NPU_DIMS - 1]}
                .perform();
            pace(std::size_t{line} * command.run);
            continue;
        }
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
        done += destination.size();
        push({destination.data(), source.data(), std::ssize(destination)});
    }
}

void DmaEngine::queue_line(Port& to, std::uint64_t to_offset, Port& from, std::uint64_t from_offset,
                           const Line& line) {
    if (line.count == 1) {
        return queue(to, to_offset, from, from_offset, line.run);
    }
    for (std::ptrdiff_t left = line.count; left > 0;) {
        std::ptrdiff_t count = std::min(left, line.most);
        const auto source =
            from.map(from_offset, (count - 1) * line.from_stride + line.run, Access::Read);
        const auto destination =
            to.map(to_offset, (count - 1) * line.to_stride + line.run, Access::Write);
        count = line.runs_in(destination, line.to_stride,
                             line.runs_in(source, line.from_stride, count));
        if (count != 0) {
            push({destination.data(), source.data(), line.run, count, line.to_stride,
                  line.from_stride});
        } else {
            count = 1;  // which straddles pages
            queue(to, to_offset, from, from_offset, line.run);
        }
        left -= count;
        to_offset += count * line.to_stride;
        from_offset += count * line.from_stride;
    }
}

void DmaEngine::push(const StridedCopy& piece) {
    pieces_.push_back(piece);
    queued_bytes_ += piece.size * piece.count;
    pace(piece.size * piece.count);
}

// Each thread copies the share that it is likely to use in the next compute command.
void DmaEngine::flush() {
    const std::size_t tasks =
        queued_bytes_ < kSharedCopyBytes ? 1 : npu_divide_up(queued_bytes_, kLargestPiece);
    workers_.run_unpolled(tasks, [&](std::size_t task, Scratch) {
        const std::size_t end = (task + 1) * pieces_.size() / tasks;
        for (std::size_t i = task * pieces_.size() / tasks; i < end; ++i) {
            pieces_[i].perform();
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
