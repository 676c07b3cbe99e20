// SPDX-License-Identifier: MIT
// The sections of an executable for the kernel cores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace npu::umd {

// It points into the file.
struct ElfSection {
    std::string_view name;
    std::uint32_t flags = 0;  // SHF_
    std::uint32_t address = 0;
    std::uint32_t size = 0;
    std::span<const std::byte> bytes = {};  // none if the file does not store them, as for .bss

    std::uint64_t end() const { return std::uint64_t{address} + size; }
};

// Those that are not empty. Throws InvalidModel, and says what the file is instead, unless it is a
// whole executable for 32-bit RISC-V with the ilp32f convention.
std::vector<ElfSection> read_elf_sections(std::span<const std::byte> file);

inline std::string_view as_text(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace npu::umd
