// SPDX-License-Identifier: MIT
#pragma once

#include <hw/commands.h>
#include <hw/mailbox.h>
#include <hw/mmu.h>

#include <set>

#include "tests/support/device/machine.hpp"

namespace npu::test {

using DeviceAddress = std::uint64_t;

constexpr std::uint64_t kReadWrite = NPU_PTE_READ | NPU_PTE_WRITE;

// Pages that are contiguous both on the bus and in a client's address space.
struct Buffer {
    DeviceAddress address = 0;
    BusAddress bus = 0;
    std::span<std::uint8_t> bytes;

    Bytes contents() const { return {bytes.begin(), bytes.end()}; }
};

// A command stream and its regions. Each command's tag is its position in the stream, from 1.
class Stream {
public:
    Stream& nop();
    Stream& raw_opcode(std::uint16_t opcode);
    Stream& fill_sram(std::uint32_t sram, std::uint32_t size, std::uint8_t value);
    Stream& load(DeviceAddress from, std::uint32_t sram, std::uint32_t size);
    Stream& store(std::uint32_t sram, DeviceAddress to, std::uint32_t size);

    // Multiplies the int8 square matrices at SRAM 0 and n * n into int32 at 2 * n * n.
    Stream& multiply(std::uint32_t n);

    const Bytes& commands() const { return commands_; }
    const std::vector<npu_region>& regions() const { return regions_; }

private:
    template <typename Descriptor>
    Stream& append(std::uint16_t opcode, Descriptor descriptor);
    npu_dma_operand region(DeviceAddress address, std::uint32_t size);

    Bytes commands_;
    std::vector<npu_region> regions_;
    std::uint32_t count_ = 0;
};

// An address space, kept as a kernel driver would keep it.
class Client {
public:
    static constexpr std::uint32_t kJobSram = 64 << 10;

    explicit Client(Machine& machine);

    std::uint64_t space() const { return space_; }
    BusAddress root() const { return root_; }

    // The entry of `level` that covers `address`; the tables above it are made as needed.
    __u64& entry(DeviceAddress address, unsigned level = NPU_PT_LEAF_LEVEL);
    void map(DeviceAddress address, BusAddress bus, std::size_t size, std::uint64_t permissions);
    void unmap(DeviceAddress page);

    // Each is followed by a page that is not mapped.
    Buffer buffer(std::size_t size, std::uint64_t permissions = kReadWrite);
    Buffer buffer(std::span<const std::uint8_t> contents);

    // A request to run the stream, with the queue's save area and no limit on cycles.
    npu_message job(std::uint16_t queue, const Stream& stream,
                    npu_job_priority priority = NPU_JOB_PRIORITY_NORMAL,
                    std::uint32_t sram_size = kJobSram);

    BusAddress translate(DeviceAddress page) { return npu_pte_address(entry(page)); }

private:
    Machine& machine_;
    std::uint64_t space_;
    BusAddress root_;
    DeviceAddress next_address_ = 0x10'0000;
    std::set<std::uint16_t> queues_;
};

Bytes random_bytes(std::size_t size, unsigned seed);

}  // namespace npu::test
