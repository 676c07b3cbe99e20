// SPDX-License-Identifier: MIT
// A command processor with a little memory behind it.
#pragma once

#include <hw/commands.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "device/sim/stream/command_processor.hpp"

namespace npu::test {

using Bytes = std::vector<std::byte>;

template <typename Descriptor>
constexpr npu_cmd_header header(npu_opcode opcode, std::uint32_t tag = 0) {
    return {static_cast<std::uint16_t>(opcode), sizeof(Descriptor), tag};
}

template <typename... Descriptors>
Bytes stream_of(const Descriptors&... commands) {
    Bytes stream((sizeof commands + ...));
    std::byte* next = stream.data();
    ((std::memcpy(next, &commands, sizeof commands), next += sizeof commands), ...);
    return stream;
}

// Maps one page at a time, as a guest's scattered memory would.
class PagedMemory : public sim::JobMemory {
public:
    static constexpr std::size_t kPage = 4096;
    static constexpr sim::DeviceAddress kStream = 0x1000'0000;
    static constexpr sim::DeviceAddress kRegions = 0x2000'0000;
    static constexpr sim::DeviceAddress kData = 0x3000'0000;  // the only part that is writable

    std::span<std::byte> map(sim::DeviceAddress address, std::size_t size,
                             sim::Access access) override;

    Bytes stream;
    std::vector<npu_region> regions;
    Bytes data;
};

inline constexpr std::uint32_t kSramBytes = 1 << 20;
inline constexpr std::uint32_t kDataBytes = 256 << 10;

// 1,024 multipliers, so 64 vector lanes, and 16 bytes of memory a cycle.
inline constexpr sim::EngineConfig kScalar = {.sram_bytes = kSramBytes,
                                              .macs_per_cycle = 1024,
                                              .clock_hz = 1'000'000'000,
                                              .bandwidth_bytes_per_second = 16'000'000'000,
                                              .threads = 1,
                                              .simd = sim::Isa::Scalar};

constexpr sim::EngineConfig tuned(unsigned threads, sim::EngineConfig config = kScalar) {
    config.threads = threads;
    config.simd = sim::Isa::Avx512;
    return config;
}

inline std::vector<sim::EngineConfig> every_engine() {
    sim::EngineConfig narrow = tuned(1);
    narrow.simd = sim::Isa::Narrow;
    return {kScalar, narrow, tuned(2)};
}

// Region 0 is all of the memory's data.
class Rig {
public:
    explicit Rig(const sim::EngineConfig& config = kScalar, sim::EngineHooks hooks = {});

    // Makes `job` a new one with this stream.
    void load(const Bytes& stream);
    // Runs the job to its end, and returns its fault or NPU_FAULT_NONE. Being abandoned is an end.
    sim::Fault finish();

    sim::Fault run_stream(const Bytes& stream) {
        load(stream);
        return finish();
    }

    template <typename... Descriptors>
    sim::Fault run(const Descriptors&... commands) {
        return run_stream(stream_of(commands...));
    }

    template <typename T>
    void put(std::uint32_t address, const std::vector<T>& values) {
        std::memcpy(processor.sram().data() + address, values.data(), values.size() * sizeof(T));
    }

    template <typename T>
    std::vector<T> get(std::uint32_t address, std::size_t count) {
        std::vector<T> values(count);
        std::memcpy(values.data(), processor.sram().data() + address, count * sizeof(T));
        return values;
    }

    sim::CommandProcessor processor;
    PagedMemory memory;
    sim::JobContext job;
};

}  // namespace npu::test
