// SPDX-License-Identifier: MIT
#include <cstddef>

#include "umd/graph/kernel/library.hpp"

// The list has a line NPU_EMBED(name, "path") for each file.
#define NPU_EMBED(name, path)                                                 \
    asm(".pushsection .rodata\n" #name "_begin: .incbin \"" path "\"\n" #name \
        "_end:\n"                                                             \
        ".popsection");                                                       \
    extern "C" [[gnu::visibility("hidden")]] const std::byte name##_begin[], name##_end[];
#include "built_in_kernels.inc"
#undef NPU_EMBED

namespace npu::umd {

const KernelLibraries& built_in_kernels() {
    static const KernelLibraries libraries{
#define NPU_EMBED(name, path)                                                         \
    std::make_shared<KernelLibrary>(SharedBytes{nullptr, {name##_begin, name##_end}}, \
                                    kBuiltInKernel),
#include "built_in_kernels.inc"
#undef NPU_EMBED
    };
    return libraries;
}

}  // namespace npu::umd
