// SPDX-License-Identifier: MIT
// One call of an operator, split into what chooses its program and what the program is bound to.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "device.hpp"

namespace npu::pytorch {

enum class Scalars : std::uint8_t { AtRunTime, CompiledIn };

// python/npu_stack/_torch/eager.py declares the program's inputs in the order of `uses`.
struct Call {
    std::string key;
    std::vector<Use> uses;
    std::vector<std::int64_t> numbers;    // each a bool, an int64 or a float32
    std::vector<std::int64_t> variables;  // the Scalar arguments that are among `numbers`

    Call(const c10::OperatorHandle& op, c10::ArrayRef<c10::IValue> arguments, Scalars scalars)
        : op_(op) {
        note(op.schema().name());
        note(op.schema().overload_name());
        note(c10::get_default_dtype_as_scalartype());
        for (const c10::IValue& argument : arguments) {
            if (argument.isTensor() && argument.toTensor().is_privateuseone()) {
                types_.push_back(argument.toTensor().scalar_type());
            }
        }
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const c10::Argument& declared = op.schema().arguments()[i];
            if (scalars == Scalars::AtRunTime && is_variable(declared, arguments[i]) &&
                is_ordinary(arguments[i].toScalar())) {
                variables.push_back(static_cast<std::int64_t>(i));
                add_number(arguments[i].toScalar());
            } else {
                add(arguments[i]);
            }
            if (declared.is_out() || (i == 0 && overwrites_self())) {
                uses.back().access = Access::Ignore;
            }
        }
    }

private:
    // A few numbers are worth programs of their own: x ** 2 is a product, and alpha=1 is nothing.
    static bool is_variable(const c10::Argument& argument, const c10::IValue& value) {
        static constexpr std::array kFolded{-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0};
        const c10::TypePtr& type = argument.type();
        const bool optional = type->kind() == c10::TypeKind::OptionalType;
        const c10::TypeKind kind = optional ? type->containedType(0)->kind() : type->kind();
        return kind == c10::TypeKind::NumberType && (value.isInt() || value.isDouble()) &&
               std::ranges::count(kFolded, value.toScalar().toDouble()) == 0;
    }

    // Whether each tensor's type can hold the number, and gets the same from it by way of fp32. Any
    // other number has a program of its own, so that the CPU is asked what it makes of it.
    bool is_ordinary(const c10::Scalar& number) const {
        if (number.isComplex() || number.type() == c10::ScalarType::UInt64) {
            return false;
        }
        const double real = number.toDouble();
        const double rounded = number.isFloatingPoint() ? static_cast<float>(real) : real;
        return std::ranges::all_of(types_, [&](c10::ScalarType type) {
            if (type == c10::kBool) {
                return (real == 0) == (rounded == 0) && std::isinf(real) == std::isinf(rounded);
            }
            if (!c10::isIntegralType(type, /*includeBool=*/false)) {
                return !std::isfinite(real) || std::abs(real) <= largest_float(type);
            }
            const bool sign = c10::isSignedType(type);
            const double end = std::ldexp(1, static_cast<int>(8 * c10::elementSize(type)) - sign);
            return real >= (sign ? -end : 0) && real <= end - 1 && real < end &&
                   std::trunc(real) == std::trunc(rounded);
        });
    }

    static double largest_float(c10::ScalarType type) {
        if (type == c10::kHalf) {
            return std::numeric_limits<c10::Half>::max();
        }
        return type == c10::kBFloat16
                   ? static_cast<float>(std::numeric_limits<c10::BFloat16>::max())
                   : std::numeric_limits<float>::max();
    }

    bool overwrites_self() const {
        const std::string& name = op_.schema().name();
        return name == "aten::copy_" || name == "aten::fill_" || name == "aten::zero_";
    }

    template <typename T>
    void note(const T& item) {
        key.append(reinterpret_cast<const char*>(&item), sizeof(item));
    }

    void note(const std::string& text) { key.append(text.c_str(), text.size() + 1); }

    void note(c10::IntArrayRef items) {
        note(items.size());
        key.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0]));
    }

    void add_number(const c10::Scalar& number) {
        note('n');
        note(number.type());
        uses.push_back({.offset = numbers.size() * sizeof(std::int64_t)});
        if (number.type() == c10::ScalarType::UInt64) {
            numbers.push_back(0);
        } else if (number.isIntegral(/*includeBool=*/true)) {
            numbers.push_back(number.toLong());
        } else {
            const double real = number.isComplex() ? 0 : number.toDouble();
            numbers.push_back(std::bit_cast<std::uint32_t>(static_cast<float>(real)));
        }
    }

    void add_tensor(const at::Tensor& tensor) {
        note('t');
        note(tensor.scalar_type());
        if (tensor.is_cpu() && tensor.dim() == 0) {
            note(tensor.unsafeGetTensorImpl()->is_wrapped_number());
            const c10::Scalar number = tensor.item();
            add_number(number);
            if (!is_ordinary(number)) {
                note(number.toComplexDouble());
            }
            return;
        }
        TORCH_CHECK(tensor.is_privateuseone(),
                    "Expected all tensors to be on the same device, but ", op_.schema().name(),
                    " got one on the NPU and one on ", tensor.device());
        note('d');
        note(tensor.is_neg());
        note(tensor.is_conj());
        note(tensor.sizes());
        note(tensor.strides());
        uses.push_back(use_of(tensor, false));
    }

    void add(const c10::IValue& value) {
        if (value.isTensor()) {
            value.toTensor().defined() ? add_tensor(value.toTensor()) : note('-');
        } else if (value.isNone()) {
            note('-');
        } else if (value.isInt()) {
            note('i');
            note(value.toInt());
        } else if (value.isDouble()) {
            note('f');
            note(value.toDouble());
        } else if (value.isComplexDouble()) {
            note('c');
            note(value.toComplexDouble());
        } else if (value.isBool()) {
            note(value.toBool() ? 'T' : 'F');
        } else if (value.isList()) {
            note('[');
            for (const c10::IValue& item : value.toListRef()) {
                add(item);
            }
            note(']');
        } else {
            note('s');
            note(c10::str(value));
        }
    }

    const c10::OperatorHandle& op_;
    c10::SmallVector<c10::ScalarType, 4> types_;  // of the arguments that are on the device
};

}  // namespace npu::pytorch
