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

// A later tile, or a core's share of one, is smaller along the cut axes, and may yet need more.
Shape largest_scratch(const KernelDeclaration& declared, const KernelOperand& scratch,
                      const Extents& extents) {
    Extents least = extents;
    for (const KernelCut& cut : declared.cuts) {
        least[cut.axis] = std::min<std::int64_t>(extents.at(cut.axis), 1);
    }
    Shape shape;
    for (const KernelDimension& dimension : scratch.dimensions) {
        shape.push_back(std::clamp<std::int64_t>(dimension.extent.upper_bound(least, extents), 0,
                                                 kMaxKernelExtent));
    }
    return shape;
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

std::int64_t slot_bytes(const KernelDeclaration& declared, const KernelOperand& operand,
                        DataType type, const Extents& extents) {
    const Shape shape = operand.role == KernelOperand::Role::Scratch
                            ? largest_scratch(declared, operand, extents)
                            : KernelDeclaration::shape_of(operand, extents);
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
        bytes += operand.in_memory ? 0 : slot_bytes(declared, operand, type, extents);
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
