// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/launch.hpp"

#include <algorithm>

#include "umd/compiler/plan/allocate.hpp"

namespace npu::umd {
namespace {

std::vector<std::optional<std::size_t>> cuts_of(const KernelDeclaration& declared,
                                                const KernelOperand& operand) {
    std::vector<std::optional<std::size_t>> cuts;
    cuts.reserve(operand.dimensions.size());
    for (const KernelDimension& dimension : operand.dimensions) {
        cuts.push_back(cut_of(declared, dimension));
    }
    return cuts;
}

}  // namespace

std::optional<std::size_t> cut_of(const KernelDeclaration& declared,
                                  const KernelDimension& dimension) {
    const std::string* name = dimension.extent.name();
    const auto found = name != nullptr ? std::ranges::find(declared.cuts, *name, &KernelCut::axis)
                                       : declared.cuts.end();
    return found != declared.cuts.end() ? std::optional<std::size_t>(found - declared.cuts.begin())
                                        : std::nullopt;
}

Extents extents_of_tile(const kernel::Launch& launch, const Shape& size) {
    Extents extents = launch.extents;
    const std::vector<KernelCut>& cuts = launch.function->declaration.cuts;
    for (std::size_t i = 0; i < cuts.size(); ++i) {
        extents[cuts[i].axis] = size[i];
    }
    return extents;
}

std::int64_t slot_bytes(const KernelOperand& operand, DataType type, const Extents& extents) {
    Shape shape = KernelDeclaration::shape_of(operand, extents);
    for (std::int64_t& extent : shape) {
        extent = std::max<std::int64_t>(extent, 0);
    }
    return round_up(std::min(element_count(shape), kMaxTensorBytes) * size_of(type), kAlignment);
}

std::int64_t smallest_tile_bytes(const Kernel& kernel) {
    const auto* launch = std::get_if<kernel::Launch>(&kernel.operation);
    if (launch == nullptr) {
        return 0;
    }
    const KernelDeclaration& declared = launch->function->declaration;
    Shape size;
    for (const auto& [axis, granule] : declared.cuts) {
        size.push_back(std::min(granule, launch->extents.at(axis)));
    }
    const Extents extents = extents_of_tile(*launch, size);
    std::int64_t bytes = 0;
    for (std::size_t i = 0; i < declared.operands.size(); ++i) {
        const KernelOperand& operand = declared.operands[i];
        const DataType type = i < kernel.inputs.size() ? kernel.inputs[i].type : *operand.type;
        bytes += operand.in_memory ? 0 : slot_bytes(operand, type, extents);
    }
    return bytes;
}

bool is_read_before_written(const Kernel& kernel, const kernel::Launch& launch, std::size_t input) {
    const KernelDeclaration& declared = launch.function->declaration;
    const auto cuts = cuts_of(declared, declared.operands[input]);
    if (declared.operands[input].in_memory) {
        return false;
    }
    if (std::ranges::none_of(cuts, [](const auto& cut) { return cut.has_value(); })) {
        return true;
    }
    const View& read = kernel.inputs[input];
    for (std::size_t i = declared.count(KernelOperand::Role::Input); i < kernel.inputs.size();
         ++i) {
        const View& written = kernel.inputs[i];
        if (written.present() &&
            (cuts_of(declared, declared.operands[i]) != cuts || written.offset != read.offset ||
             written.shape != read.shape || written.strides != read.strides ||
             size_of(written.type) != size_of(read.type))) {
            return false;
        }
    }
    return true;
}

}  // namespace npu::umd
