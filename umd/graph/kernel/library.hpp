// SPDX-License-Identifier: MIT
// A file's kernels as operators of a graph.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>

#include "umd/graph/kernel/file.hpp"
#include "umd/graph/operator.hpp"

namespace npu::umd {

// A node's kind is one of these and then the kernel's name, so it can be that of no other operator.
inline constexpr std::string_view kUserKernel = "kernel.";
inline constexpr std::string_view kBuiltInKernel = "builtin.";

struct CoreKernel {
    const KernelFile& file;
    const KernelDeclaration& declaration;
    std::uint32_t entry;
    std::string kind;
    Operator op = {};
};

// Nodes point into it, so it never moves.
class KernelLibrary {
public:
    // Throws InvalidModel as KernelFile::read() does.
    explicit KernelLibrary(const SharedBytes& elf, std::string_view prefix = kUserKernel);
    KernelLibrary(const KernelLibrary&) = delete;
    KernelLibrary& operator=(const KernelLibrary&) = delete;

    const KernelFile& file() const { return file_; }
    const std::deque<CoreKernel>& kernels() const { return kernels_; }

private:
    KernelFile file_;
    std::deque<CoreKernel> kernels_;
};

// Null if none has that kind.
const CoreKernel* find_kernel(const KernelLibraries& libraries, std::string_view kind);
// Does nothing if they have that file already. Throws if one has another kernel of the same name.
void add_library(KernelLibraries& libraries, std::shared_ptr<const KernelLibrary> library);

// Those of umd/kernels/, of which composite operators are made.
const KernelLibraries& built_in_kernels();

// Of a node whose attributes are complete.
KernelShapes bind_shapes(const NodeView& view);
// What an output holds, unless the node says more.
Encoding output_encoding(const NodeView& view, std::size_t index);
// The value of a Scale or a ZeroPoint: the operand's own, or without one the node's attribute.
// Throws InvalidArgument if there is neither, or if they differ.
double quantization_for(const NodeView& view, const KernelParameter& parameter);
// That of the kernel's input or output of this name.
const Tensor& tensor_named(const NodeView& view, std::string_view name);

}  // namespace npu::umd
