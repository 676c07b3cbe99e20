// SPDX-License-Identifier: MIT
// From the address of a kernel's instruction to its source, by the DWARF line table of its file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace npu::umd {

struct SourceLine {
    std::string file;  // as the compiler was given it
    std::uint32_t line;
};

class LineTable {
public:
    // Takes any bytes. What it cannot read has no lines.
    explicit LineTable(std::span<const std::byte> elf);

    // For an instruction that the compiler gave no line, that of the nearest one before it.
    std::optional<SourceLine> find(std::uint32_t address) const;

private:
    class Program;

    // The instructions from `address` up to `end`.
    struct Range {
        std::uint32_t address;
        std::uint32_t end;
        std::uint32_t file;  // in files_
        std::uint32_t line;
    };

    std::vector<std::string> files_;
    std::vector<Range> ranges_;  // by address
};

}  // namespace npu::umd
