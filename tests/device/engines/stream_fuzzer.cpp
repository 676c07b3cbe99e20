// SPDX-License-Identifier: MIT
// Runs any bytes as a stream, on the scalar engines and on the tuned ones, which must agree.
//
// An input is a seed, and then the stream. The seed makes a random valid command, whose operands
// become the contents of SRAM. The mutator now and then starts afresh from that command, so the
// fuzzer is never far from one that reaches an engine.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "device/sim/engines/spec.hpp"
#include "tests/device/engines/random_commands.hpp"
#include "tests/device/engines/rig.hpp"

namespace npu::test {
namespace {

using Seed = std::uint32_t;

constexpr std::uint32_t kFuzzSram = 32 << 10;
constexpr std::uint64_t kCycleBudget = 1000;

constexpr sim::EngineConfig small(sim::EngineConfig config) {
    config.sram_bytes = kFuzzSram;
    return config;
}

Bytes command_of(Seed seed, std::span<std::byte> sram) {
    return random_command(kOpcodes[seed % std::size(kOpcodes)], seed, sram);
}

sim::Fault run(Rig& rig, Seed seed, const Bytes& stream) {
    std::memset(rig.memory.data.data(), 1, kDataBytes);
    // The others cover read-only pages, none, and the end of the address space.
    rig.memory.regions = {{PagedMemory::kData, kDataBytes},
                          {PagedMemory::kRegions, 64},
                          {PagedMemory::kData + kDataBytes - 100, UINT32_MAX},
                          {UINT64_MAX - 100, UINT64_MAX}};
    rig.load(stream);
    rig.job.cycle_budget = kCycleBudget;
    if (seed % 16 == 0) {
        // Preemption leaves the context in memory.
        std::memcpy(rig.job.pipeline.data(), stream.data(),
                    std::min(stream.size(), sizeof rig.job.pipeline));
    }
    return rig.finish();
}

void require(bool agree, const char* what) {
    if (!agree) {
        std::fprintf(stderr, "The scalar and tuned engines differ in %s.\n", what);
        std::abort();
    }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t capacity, unsigned seed) {
    if (size >= sizeof(Seed) + sizeof(npu_cmd_header) && seed % 5 != 0) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    Bytes sram(kFuzzSram);
    const Bytes command = command_of(seed, sram);
    if (sizeof(Seed) + command.size() > capacity) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    std::memcpy(data, &seed, sizeof(Seed));
    std::memcpy(data + sizeof(Seed), command.data(), command.size());
    return sizeof(Seed) + command.size();
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static Rig scalar(small(kScalar), {.trace = [](std::string_view) {}});
    static Rig fast(small(tuned(2)));
    if (size <= sizeof(Seed)) {
        return 0;
    }
    const auto* bytes = reinterpret_cast<const std::byte*>(data);
    const auto seed = sim::read<Seed>(bytes);
    const Bytes stream(bytes + sizeof seed, bytes + size);
    std::byte* const sram[] = {scalar.processor.sram().data(), fast.processor.sram().data()};
    std::memset(sram[0], 0, kFuzzSram);
    command_of(seed, scalar.processor.sram());
    std::memcpy(sram[1], sram[0], kFuzzSram);

    const sim::Fault expected = run(scalar, seed, stream);
    const sim::Fault got = run(fast, seed, stream);
    require(expected.code == got.code && expected.address == got.address, "their fault");
    require(scalar.job.counters.cycles == fast.job.counters.cycles, "their cycles");
    require(std::memcmp(sram[0], sram[1], kFuzzSram) == 0, "SRAM");
    require(std::memcmp(scalar.memory.data.data(), fast.memory.data.data(), kDataBytes) == 0,
            "memory");
    return 0;
}

}  // namespace npu::test
