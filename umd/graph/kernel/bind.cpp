// SPDX-License-Identifier: MIT
// From the shapes of a call's inputs to its extents, and to the shapes of its outputs.
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "umd/common/error.hpp"
#include "umd/graph/kernel/clauses.hpp"
#include "umd/graph/kernel/declaration.hpp"

namespace npu::umd {
namespace {

using Role = KernelOperand::Role;

bool is_extent(std::int64_t extent) {
    return extent >= 0 && extent <= kMaxKernelExtent;
}

// " with k = 4, n = 2", or nothing for a constant.
std::string values_in(const Expression& expression, const Extents& extents) {
    std::string text;
    for (const std::string& name : expression.names()) {
        if (const auto found = extents.find(name); found != extents.end()) {
            text += fmt::format("{} {} = {}", text.empty() ? " with" : ",", name, found->second);
        }
    }
    return text;
}

std::int64_t extent_of(const KernelOperand& operand, const Expression& expression,
                       const Extents& extents) {
    try {
        const std::int64_t extent = expression.evaluate(extents);
        expect(is_extent(extent), "'{}' is {}, and an extent is from 0 to {}", expression.text(),
               extent, kMaxKernelExtent);
        return extent;
    } catch (const Error& error) {
        fail(error.kind(), "its {} '{}' is declared as {}{}, but {}", name_of(operand.role),
             operand.name, to_string(operand), values_in(expression, extents), error.what());
    }
}

// An input's shape, laid against its declared dimensions.
class Input {
public:
    Input(const KernelOperand& operand, const Shape& shape) : operand_(operand), shape_(shape) {
        const std::size_t declared = operand.dimensions.size();
        spread_at_ = std::ranges::find(operand.dimensions, true, &KernelDimension::spreads) -
                     operand.dimensions.begin();
        const bool spreads = spread_at_ < declared;
        const std::size_t least = spreads ? declared - 1 : declared;
        if (spreads ? shape.size() < least : shape.size() != least) {
            refuse(fmt::format(", which has {}{} dimension{}", spreads ? "at least " : "", least,
                               least == 1 ? "" : "s"));
        }
        spread_rank_ = shape.size() - least;
        if (!std::ranges::all_of(shape, is_extent)) {
            refuse(fmt::format(", and an extent is from 0 to {}", kMaxKernelExtent));
        }
    }

    void bind_spread(std::map<std::string, Shape>& spreads, Extents& extents) const {
        if (spread_at_ == operand_.dimensions.size()) {
            return;
        }
        const std::string& name = *operand_.dimensions[spread_at_].extent.name();
        const auto part = std::span(shape_).subspan(spread_at_, spread_rank_);
        const Shape& bound = spreads.try_emplace(name, part.begin(), part.end()).first->second;
        if (!std::ranges::equal(bound, part)) {
            refuse(fmt::format(" with {}... = {}", name, to_string(bound)));
        }
        if (!is_extent(element_count(bound))) {
            refuse(fmt::format(", and '{}' may be at most {}", name, kMaxKernelExtent));
        }
        extents.emplace(name, element_count(bound));
    }

    // The first to name an axis binds it.
    void bind_axes(Extents& extents) const {
        for (std::size_t d = 0; d < operand_.dimensions.size(); ++d) {
            const std::string* name = operand_.dimensions[d].extent.name();
            if (name != nullptr && d != spread_at_) {
                extents.emplace(*name, extent_at(d));
            }
        }
    }

    void check(const Extents& extents) const {
        for (std::size_t d = 0; d < operand_.dimensions.size(); ++d) {
            const Expression& declared = operand_.dimensions[d].extent;
            if (d != spread_at_ && extent_of(operand_, declared, extents) != extent_at(d)) {
                refuse(values_in(declared, extents));
            }
        }
    }

private:
    std::int64_t extent_at(std::size_t declared) const {
        return shape_[declared < spread_at_ ? declared : declared + spread_rank_ - 1];
    }

    [[noreturn]] void refuse(std::string_view detail) const {
        fail(ErrorKind::InvalidArgument, "its input '{}' has the shape {}, but is declared as {}{}",
             operand_.name, to_string(shape_), to_string(operand_), detail);
    }

    const KernelOperand& operand_;
    const Shape& shape_;
    std::size_t spread_at_;    // among the declared dimensions; their count if none spreads
    std::size_t spread_rank_;  // how many of the shape's dimensions it stands for
};

Shape output_shape(const KernelOperand& output, const std::map<std::string, Shape>& spreads,
                   const Extents& extents) {
    Shape shape;
    for (const KernelDimension& dimension : output.dimensions) {
        if (dimension.spreads) {
            const Shape& part = spreads.at(*dimension.extent.name());
            shape.insert(shape.end(), part.begin(), part.end());
        } else {
            shape.push_back(extent_of(output, dimension.extent, extents));
        }
    }
    expect(shape.size() <= kMaxRank,
           "its output '{}', declared as {}, would have the shape {}, but a tensor has at most {} "
           "dimensions",
           output.name, to_string(output), to_string(shape), kMaxRank);
    return shape;
}

}  // namespace

KernelShapes KernelDeclaration::bind(const std::vector<Shape>& inputs,
                                     const Attributes& values) const {
    std::vector<std::string_view> names;
    for (const KernelOperand& operand : std::span(operands).first(count(Role::Input))) {
        names.emplace_back(operand.name);
    }
    expect(inputs.size() == names.size(), "it takes {} input{} ({}), but is given {}", names.size(),
           names.size() == 1 ? "" : "s", fmt::join(names, ", "), inputs.size());

    KernelShapes shapes;
    for (const KernelAttribute& attribute : attributes) {
        if (!attribute.is_real && !attribute.is_quantization) {
            shapes.extents.emplace(attribute.name, values.integer(attribute.name));
        }
    }
    std::vector<Input> laid;
    std::map<std::string, Shape> spreads;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        laid.emplace_back(operands[i], inputs[i]).bind_spread(spreads, shapes.extents);
    }
    for (const Input& input : laid) {
        input.bind_axes(shapes.extents);
    }
    for (const Input& input : laid) {
        input.check(shapes.extents);
    }
    for (const KernelOperand& operand : operands) {
        if (operand.role == Role::Output) {
            shapes.outputs.push_back(output_shape(operand, spreads, shapes.extents));
        } else if (operand.role == Role::Scratch) {
            shape_of(operand, shapes.extents);  // for its checks
        }
    }
    return shapes;
}

Shape KernelDeclaration::shape_of(const KernelOperand& operand, const Extents& extents) {
    Shape shape;
    shape.reserve(operand.dimensions.size());
    for (const KernelDimension& dimension : operand.dimensions) {
        shape.push_back(extent_of(operand, dimension.extent, extents));
    }
    return shape;
}

}  // namespace npu::umd
