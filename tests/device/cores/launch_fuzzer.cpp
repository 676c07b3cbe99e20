// SPDX-License-Identifier: MIT
// Runs any bytes as a kernel's code: on the exact interpreter with one thread, on the fast one with
// two, and in the checking mode. They must agree.
//
// An input is a Setup, and then the code. The mutator now and then adds an instruction of a kind
// that changing bytes would seldom reach.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "device/sim/cores/kernel_cores.hpp"
#include "tests/device/cores/launching.hpp"
#include "tests/device/engines/random_commands.hpp"

namespace npu::test {
namespace {

struct Setup {
    std::uint32_t seed;
    std::uint8_t items;
    std::uint8_t service;
    std::uint16_t damaged_word;  // of the command, or else of a context; mostly of neither
    std::uint32_t damage;
};

constexpr std::uint32_t kFuzzSram = 32 << 10;
constexpr std::uint32_t kDescriptor = kFuzzSram - 1024;
constexpr std::uint64_t kCycleBudget = 3000;

constexpr sim::EngineConfig small(sim::EngineConfig config, bool checks = false) {
    config.sram_bytes = kFuzzSram;
    config.checks_kernels = checks;
    return config;
}

npu_cmd_launch command_for(Rig& rig, const Setup& setup, std::span<const std::byte> code) {
    npu_cmd_launch launch = launch_of(rig, code);
    launch.items = setup.items % 8 + 1;
    launch.operand[0] = {0, 8192, 1024, NPU_USE_INPUT};
    launch.operand[1] = {8192, 8000, 1000, NPU_USE_OUTPUT};
    launch.operand[2] = {16384, 4096, 256, NPU_USE_PRIVATE};
    launch.argument[0] = {NPU_KERNEL_SRAM_BASE + kDescriptor};
    launch.argument[1] = {0, 37, NPU_ARGUMENT_COUNT};
    launch.argument[2] = {NPU_KERNEL_SRAM_BASE, 1024};
    launch.argument[3] = {NPU_KERNEL_SRAM_BASE + 8192, 1000};
    launch.argument[4] = {NPU_KERNEL_SRAM_BASE + 16384, 256, NPU_ARGUMENT_CORE};
    launch.argument[5] = {4, 4, NPU_ARGUMENT_CORE};
    launch.argument[6] = {NPU_KERNEL_LOCAL_BASE};
    launch.argument[7] = {setup.service % 8U};
    for (std::uint32_t i = 0; i < NPU_KERNEL_FLOAT_ARGUMENTS; ++i) {
        launch.argument[NPU_KERNEL_INTEGER_ARGUMENTS + i] = {setup.seed * (2 * i + 1), 1 << 23};
    }
    if (setup.damaged_word < sizeof launch / 4) {
        std::memcpy(reinterpret_cast<std::byte*>(&launch) + 4 * setup.damaged_word, &setup.damage,
                    4);
    }
    return launch;
}

// Preemption leaves the contexts in memory.
void damage_context(Rig& rig, const Setup& setup) {
    constexpr std::size_t kFirst = 0x8000;
    constexpr std::size_t kWords = offsetof(sim::CoreContext, local) / 4;
    const std::size_t word = setup.damaged_word - kFirst;
    try {
        if (word < kWords && rig.processor.step(rig.job, rig.memory) && !rig.job.finished()) {
            const auto bytes = std::as_writable_bytes(rig.processor.cores().contexts(rig.job));
            std::memcpy(&bytes[4 * word], &setup.damage, 4);
            rig.processor.resume(rig.job);
        }
    } catch (const sim::Fault&) {
        return;  // finishing the job meets it again
    }
}

sim::Fault run(Rig& rig, const Setup& setup, std::span<const std::byte> code,
               const Bytes& contents) {
    std::ranges::copy(contents, rig.processor.sram().begin());
    std::memset(rig.memory.data.data(), 1, kDataBytes);
    rig.load(stream_of(command_for(rig, setup, code)));
    rig.job.cycle_budget = kCycleBudget;
    damage_context(rig, setup);
    return rig.finish();
}

void require_same(Rig& a, Rig& b, const sim::Fault& of_a, const sim::Fault& of_b) {
    const auto require = [](bool agree, const char* what) {
        if (!agree) {
            std::fprintf(stderr, "Two ways to run a kernel differ in %s.\n", what);
            std::abort();
        }
    };
    require(of_a.code == of_b.code && of_a.address == of_b.address, "their fault");
    require(a.job.counters.cycles == b.job.counters.cycles, "their cycles");
    require(std::memcmp(a.processor.sram().data(), b.processor.sram().data(), kFuzzSram) == 0,
            "SRAM");
    require(std::memcmp(a.memory.data.data(), b.memory.data.data(), kDataBytes) == 0, "memory");
    const auto left = a.processor.cores().contexts(a.job);
    const auto right = b.processor.cores().contexts(b.job);
    for (std::size_t core = 0; core < left.size(); ++core) {
        const sim::riscv::Hart& one = left[core].hart;
        const sim::riscv::Hart& other = right[core].hart;
        require(std::equal(&one.x[1], &one.x[32], &other.x[1]) && one.f == other.f &&
                    one.v == other.v && one.pc == other.pc && one.cycles == other.cycles,
                "registers");
    }
}

std::uint32_t random_instruction(std::mt19937& random) {
    const std::uint32_t bits = random();
    const std::uint32_t pointer = (12 + random() % 5) << 15;  // a2 to a6
    const std::uint32_t aligned = random() % 2 != 0 ? ~(7U << 7 | 7U << 15 | 7U << 20) : ~0U;
    switch (random() % 8) {
    case 0: return (bits & 0x0df00000) | 11 << 15 | 0x7057;  // vsetvli zero, a1
    case 1:
    case 2:
    case 3: return (bits & ~0x7fU & aligned) | 0x57;  // vector
    case 4:
        return (bits & 0x2e007c20) | pointer | (random() % 2) << 20 | 0x07;  // its loads and stores
    case 5: return (bits & 0xf1f07f80) | (10 + random() % 8) << 15 | 0x53;   // float
    case 6: return (bits & 0x03c03c20) | pointer | 0x03;                     // load or store
    default: return bits % 2 != 0 ? 0x00000073 : 0x00008067;                 // ecall, ret
    }
}

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t capacity, unsigned seed) {
    if (size < sizeof(Setup) || size + 4 > capacity || seed % 2 != 0) {
        return LLVMFuzzerMutate(data, size, capacity);
    }
    std::mt19937 random(seed);
    const std::uint32_t instruction = random_instruction(random);
    std::uint8_t* place = data + sizeof(Setup) + random() % ((size - sizeof(Setup)) / 4 + 1) * 4;
    std::memmove(place + 4, place, data + size - place);
    std::memcpy(place, &instruction, 4);
    return size + 4;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static Rig exact(small(kScalar));
    static Rig fast(small(tuned(2)));
    static Rig checked(small(tuned(1), true));
    if (size < sizeof(Setup) + 2 || size > kReportOffset) {
        return 0;
    }
    Setup setup{};
    std::memcpy(&setup, data, sizeof setup);
    const auto code = std::as_bytes(std::span(data + sizeof setup, (size - sizeof setup) & ~1U));

    // Making those takes longer than running most inputs does.
    static std::vector<Bytes> all_contents(4 * std::size(kOpcodes));
    const std::uint32_t kind = setup.seed % all_contents.size();
    Bytes& contents = all_contents[kind];
    if (contents.empty()) {
        contents.resize(kFuzzSram);
        std::ranges::generate(contents, [random = std::mt19937(kind)]() mutable {
            return static_cast<std::byte>(random());
        });
        std::ranges::copy(random_command(kOpcodes[kind % std::size(kOpcodes)], kind, contents),
                          &contents[kDescriptor]);
    }

    const sim::Fault expected = run(exact, setup, code, contents);
    require_same(exact, fast, expected, run(fast, setup, code, contents));
    const sim::Fault found = run(checked, setup, code, contents);
    if (found.code == NPU_FAULT_NONE) {
        require_same(exact, checked, expected, found);
    }
    return 0;
}

}  // namespace npu::test
