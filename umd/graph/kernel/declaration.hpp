// SPDX-License-Identifier: MIT
// What a kernel says of itself: the parameters of its C function, and the shapes of its operands.
// docs/reference/kernels.md has the notation.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "umd/graph/attributes.hpp"
#include "umd/graph/kernel/expression.hpp"
#include "umd/graph/types.hpp"

namespace npu::umd {

// A kernel takes its extents as ints.
inline constexpr std::int64_t kMaxKernelExtent = 0x7fffffff;
inline constexpr std::size_t kMaxKernelOutputs = 8;
inline constexpr std::size_t kMaxKernelCuts = 4;

struct KernelDimension {
    Expression extent;
    bool spreads = false;  // NAME...: any number of a tensor's dimensions, taken as one
};

struct KernelOperand {
    enum class Role { Input, Output, Scratch };

    std::string name;
    Role role;
    std::optional<DataType> type;  // none for `void`: any for an input, the first input's otherwise
    bool in_memory = false;        // NPU_MEMORY(type), which the kernel moves itself
    std::vector<KernelDimension> dimensions;
};

struct KernelAttribute {
    std::string name;
    bool is_real;
    std::int64_t least;  // that its C type holds, if it is an integer
    std::int64_t most;
    std::optional<AttributeValue> fallback;
    // NAME_scale or NAME_zero_point, which a node needs only if the operand is not quantized.
    bool is_quantization = false;
};

struct KernelParameter {
    enum class Kind {
        Operand,    // a pointer, or an NPU_MEMORY
        Attribute,  // unless it is cut, which makes it an Extent
        Extent,     // of this piece, if the axis is cut
        Start,      // NAME_start: where this piece begins along a cut axis
        Total,      // NAME_total: the whole extent of a cut axis
        Scale,      // NAME_scale, NAME_zero_point and NAME_type, of an operand
        ZeroPoint,
        Type,
    };

    Kind kind;
    std::string name;  // of the operand, attribute or axis
    bool is_real;      // a float, in place of a 32-bit integer or a pointer

    bool is_quantization() const { return kind == Kind::Scale || kind == Kind::ZeroPoint; }
    // The attribute that may give a Scale or a ZeroPoint.
    std::string attribute() const {
        return name + (kind == Kind::Scale ? "_scale" : "_zero_point");
    }
};

struct KernelCut {
    std::string axis;
    std::int64_t granule = 1;
};

// The operands' shapes for one call.
struct KernelShapes {
    Extents extents;             // of each axis, and each integer attribute
    std::vector<Shape> outputs;  // with the dimensions that a NAME... stands for
};

struct KernelDeclaration {
    // Throws InvalidModel, with a message that names the kernel and says what to write.
    static KernelDeclaration parse(std::string_view name, std::string_view parameters,
                                   std::string_view shapes);

    // Throws InvalidArgument if the shapes do not fit. The attributes are complete and in range.
    KernelShapes bind(const std::vector<Shape>& inputs, const Attributes& values) const;
    // The shape that the kernel sees, with one extent for each dimension that it declared.
    // Throws InvalidArgument if one divides by zero, is negative or passes kMaxKernelExtent.
    static Shape shape_of(const KernelOperand& operand, const Extents& extents);

    std::size_t count(KernelOperand::Role role) const;

    std::string name;
    std::string text;  // the parameters and the shapes, as a user would read them
    std::vector<KernelOperand> operands;  // inputs, outputs, then scratch, in the shapes' order
    std::vector<KernelAttribute> attributes;
    std::vector<KernelParameter> parameters;  // in the function's order
    std::vector<KernelCut> cuts;
    bool uses_all_cores = false;       // each is then given the whole tile, and one scratch
    std::optional<Expression> budget;  // modelled cycles of a whole call, on one core
};

}  // namespace npu::umd
