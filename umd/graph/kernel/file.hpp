// SPDX-License-Identifier: MIT
// The ELF file that `npu cc` makes of one or more kernels.
#pragma once

#include <hw/commands.h>

#include <memory>
#include <string>
#include <vector>

#include "umd/graph/bytes.hpp"
#include "umd/graph/kernel/declaration.hpp"

namespace npu::umd {

struct KernelFile {
    struct Entry {
        KernelDeclaration declaration;
        std::uint32_t address;
    };

    // Throws InvalidModel for any other file, and says what it is or what is wrong with it. What it
    // gives passes the device's checks of an image and an entry.
    static KernelFile read(const SharedBytes& elf);

    SharedBytes elf;
    npu_kernel_image layout;
    SharedBytes image;  // what a launch loads
    std::vector<Entry> entries;
};

}  // namespace npu::umd
