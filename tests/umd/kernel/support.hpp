// SPDX-License-Identifier: MIT
#pragma once

#include <elf.h>
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "umd/common/error.hpp"
#include "umd/graph/bytes.hpp"

namespace npu::umd {

// The message of the Error that the action throws, which must be of that kind.
template <typename Action>
std::string message_of(ErrorKind kind, Action action) {
    try {
        action();
    } catch (const Error& error) {
        EXPECT_EQ(error.kind(), kind) << error.what();
        return error.what();
    }
    return "(no error)";
}

inline SharedBytes bytes_of(std::string_view text) {
    const auto bytes = std::as_bytes(std::span(text));
    return SharedBytes::own({bytes.begin(), bytes.end()});
}

template <typename T>
std::string raw(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

inline std::string sample_path(std::string_view name) {
    return fmt::format("{}/{}.elf", NPU_SAMPLE_FOLDER, name);
}

inline std::string read_sample(std::string_view name) {
    std::ifstream file(sample_path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

// Writes files that a linker would not.
struct ElfWriter {
    struct Section {
        std::string name;
        std::uint32_t address;
        std::string bytes;
        std::uint32_t flags = SHF_ALLOC;
        std::uint32_t type = SHT_PROGBITS;
    };

    std::string write() const {
        std::string body;
        std::string table = raw(Elf32_Shdr{});
        std::string names(1, '\0');
        const auto add = [&](const Section& section) {
            Elf32_Shdr entry{};
            entry.sh_name = names.size();
            entry.sh_type = section.type;
            entry.sh_flags = section.flags;
            entry.sh_addr = section.address;
            entry.sh_offset = sizeof(Elf32_Ehdr) + body.size();
            entry.sh_size = section.bytes.size();
            table += raw(entry);
            names += section.name + '\0';
            body += section.type == SHT_NOBITS ? "" : section.bytes;
        };
        for (const Section& section : sections) {
            add(section);
        }
        add({".shstrtab", 0, names + ".shstrtab" + '\0', 0, SHT_STRTAB});

        Elf32_Ehdr whole = header;
        whole.e_shoff = sizeof(Elf32_Ehdr) + body.size();
        whole.e_shnum = sections.size() + 2;
        whole.e_shstrndx = sections.size() + 1;
        return raw(whole) + body + table;
    }

    std::vector<Section> sections;
    Elf32_Ehdr header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS32, ELFDATA2LSB, EV_CURRENT},
                         .e_type = ET_EXEC,
                         .e_machine = EM_RISCV,
                         .e_flags = EF_RISCV_RVC | EF_RISCV_FLOAT_ABI_SINGLE,
                         .e_shentsize = sizeof(Elf32_Shdr)};
};

}  // namespace npu::umd
