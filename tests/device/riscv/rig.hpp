// SPDX-License-Identifier: MIT
// Builds programs with clang, and runs them on a kernel core and under qemu-riscv32.
#pragma once

#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "device/sim/riscv/hart.hpp"

namespace npu::test {

using Word = std::uint32_t;

inline constexpr Word kRom = NPU_KERNEL_ROM_BASE;
inline constexpr Word kSram = NPU_KERNEL_SRAM_BASE;
inline constexpr Word kLocal = NPU_KERNEL_LOCAL_BASE;

// A function, at the start of the rom.
struct Program {
    std::string rom;
    Word code_size = 0;
    Word library_size = 0;
};

Program assemble(const std::string& text);
// Of a file in programs/.
Program compile(const std::string& name, const std::vector<std::string>& options);

template <typename T = Word>
T value_at(const std::string& bytes, std::size_t offset) {
    T value{};
    std::memcpy(&value, &bytes.at(offset), sizeof(T));
    return value;
}

template <typename T>
void append(std::string& bytes, const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

// Allows everything, and keeps count.
struct Observer : sim::riscv::Watcher {
    bool may_execute(const sim::riscv::Hart&) override { return true; }
    bool may_access(Word, Word, bool) override { return true; }
    void retired(Word count) override { cycles += count; }

    std::uint64_t cycles = 0;
};

struct Path {
    sim::Isa isa;
    bool watched;
};

// Each that the host has, starting with the specification.
std::vector<Path> all_paths();
std::string name_of(Path path);

// A core that is about to call the function at the start of the rom.
struct KernelCore {
    explicit KernelCore(std::string contents);

    sim::riscv::Stop run(const Program& program, sim::Isa isa,
                         sim::riscv::Watcher* watcher = nullptr);
    bool operator==(const KernelCore& other) const;

    sim::riscv::Hart hart{};
    std::string sram;
    std::string local = std::string(NPU_KERNEL_LOCAL_SIZE, '\0');
    std::vector<std::uint8_t> owners;  // this core is 1
    std::uint64_t limit = ~std::uint64_t{0};
};

// Expects every path to stop alike and to leave the same state, which `core` then has.
sim::riscv::Stop run_on_every_path(KernelCore& core, const Program& program);

// What the SRAM holds when the function has returned.
std::string sram_under_qemu(const Program& program, const std::string& sram);

// The offset of the first word that differs, or std::string::npos.
std::size_t first_difference(const std::string& a, const std::string& b);

}  // namespace npu::test
