// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/elf.hpp"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

static_assert(std::endian::native == std::endian::little, "headers are copied as they are");

using Bytes = std::span<const std::byte>;

// Longer names are cut short, so that the time to read them all does not grow with the file.
constexpr std::size_t kMaxSectionName = 128;

[[noreturn]] void refuse(std::string_view what) {
    fail(ErrorKind::InvalidModel, "the kernel file is {}: make one from C source with `npu cc`",
         what);
}

Bytes part_of(Bytes file, std::uint64_t offset, std::uint64_t size) {
    if (offset + size > file.size()) {
        refuse(fmt::format("truncated, with {} bytes of at least {}", file.size(), offset + size));
    }
    return file.subspan(offset, size);
}

template <typename T>
T read_at(Bytes file, std::uint64_t offset) {
    T value;
    std::memcpy(&value, part_of(file, offset, sizeof(T)).data(), sizeof(T));
    return value;
}

void check_magic(std::string_view text) {
    if (text.empty()) {
        refuse("empty");
    }
    if (std::string_view(ELFMAG).starts_with(text.substr(0, SELFMAG))) {
        return;
    }
    if (text.starts_with("!<arch>\n")) {
        refuse("an archive of object files");
    }
    const bool is_text = std::ranges::all_of(
        text.substr(0, 1024), [](unsigned char c) { return c >= ' ' || (c >= '\t' && c <= '\r'); });
    refuse(is_text ? "text, such as C source that is not compiled yet" : "not an ELF file");
}

Elf32_Ehdr read_header(Bytes file) {
    check_magic(as_text(file));
    // The fields up to the machine are at the same places in a 64-bit file.
    const auto header = read_at<Elf32_Ehdr>(file, 0);
    if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != EM_RISCV) {
        refuse(fmt::format("an ELF file for {}, not for the NPU's RISC-V cores",
                           header.e_machine == EM_X86_64    ? "an x86-64 host"
                           : header.e_machine == EM_AARCH64 ? "an arm64 host"
                                                            : "another processor"));
    }
    if (header.e_ident[EI_CLASS] != ELFCLASS32) {
        refuse("for 64-bit RISC-V, but the cores have 32 bits");
    }
    if (header.e_type != ET_EXEC) {
        refuse(header.e_type == ET_REL   ? "an object file that is not linked yet"
               : header.e_type == ET_DYN ? "a shared library or position-independent"
                                         : "not an executable");
    }
    if ((header.e_flags & (EF_RISCV_FLOAT_ABI | EF_RISCV_RVE)) != EF_RISCV_FLOAT_ABI_SINGLE) {
        refuse("built for another calling convention than ilp32f");
    }
    if (header.e_shentsize != sizeof(Elf32_Shdr) || header.e_shstrndx >= header.e_shnum) {
        refuse("without a table of sections");
    }
    return header;
}

}  // namespace

std::vector<ElfSection> read_elf_sections(Bytes file) {
    const Elf32_Ehdr header = read_header(file);
    const Bytes table = part_of(file, header.e_shoff, header.e_shnum * sizeof(Elf32_Shdr));
    const auto entry = [&](std::size_t index) {
        return read_at<Elf32_Shdr>(table, index * sizeof(Elf32_Shdr));
    };
    const Elf32_Shdr strings = entry(header.e_shstrndx);
    const std::string_view names = as_text(part_of(file, strings.sh_offset, strings.sh_size));

    std::vector<ElfSection> sections;
    for (std::size_t index = 0; index < header.e_shnum; ++index) {
        const Elf32_Shdr section = entry(index);
        if (section.sh_type == SHT_NULL || section.sh_size == 0) {
            continue;
        }
        if (section.sh_name >= names.size()) {
            refuse(fmt::format("damaged, as its section {} has no name", index));
        }
        const std::string_view name = names.substr(section.sh_name, kMaxSectionName);
        sections.push_back(
            {name.substr(0, name.find('\0')), section.sh_flags, section.sh_addr, section.sh_size,
             section.sh_type == SHT_NOBITS ? Bytes()
                                           : part_of(file, section.sh_offset, section.sh_size)});
    }
    return sections;
}

}  // namespace npu::umd
