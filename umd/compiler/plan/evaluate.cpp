// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "spec/chain.hpp"
#include "spec/float_environment.hpp"
#include "spec/requantize.hpp"

namespace npu::umd {
namespace {

template <typename T>
T value_of(const std::byte* element, DataType type, npu_operand operand) {
    operand.type = device_type(type);
    return spec::read_operand<T>(element, operand);
}

// Goes through the positions of a shape in row-major order.
class Evaluator {
public:
    Evaluator(const Kernel& kernel, std::span<const std::byte* const> inputs, std::byte* output)
        : kernel_(kernel), inputs_(inputs), output_(output) {}

    bool operator()(const kernel::Copy&) {
        return for_each(kernel_.output.shape, [&] { store(in(0)); });
    }

    bool operator()(const kernel::Fill& fill) {
        return for_each(kernel_.output.shape, [&] { store(&fill.pattern); });
    }

    bool operator()(const kernel::Indexed& indexed) {
        bool in_range = !indexed.adds;
        for_each(kernel_.output.shape, [&] {
            const std::int64_t index = integer(1);
            in_range = in_range && index >= 0 && index < indexed.rows;
            if (in_range && indexed.scatter) {
                std::memcpy(out() + index * indexed.row_stride, in(0),
                            size_of(kernel_.output.type));
            } else if (in_range) {
                store(in(0) + index * indexed.row_stride);
            }
        });
        return in_range;
    }

    bool operator()(const kernel::Lookup& lookup) {
        const View& table = kernel_.inputs[1];
        return for_each(kernel_.output.shape, [&] {
            const auto index =
                std::clamp<std::int64_t>(integer(0) - lookup.first, 0, table.shape[0] - 1);
            store(inputs_[1] + table.offset + index * table.strides[0]);
        });
    }

    bool operator()(const kernel::Elementwise& chain) {
        return spec::with_compute_type(device_type(chain.compute_type),
                                       [&]<typename T>(T) { return take_steps<T>(chain); });
    }

    bool operator()(const kernel::Reduce& reduce) {
        return !spec::finds_index(reduce.reduction) &&
               spec::with_compute_type(device_type(reduce.compute_type),
                                       [&]<typename T>(T) { return fold<T>(reduce); });
    }

    bool operator()(const auto&) { return false; }

private:
    template <typename T>
    bool take_steps(const kernel::Elementwise& chain) {
        spec::ChainValues<T> values{};
        for (std::size_t i = 0; i < chain.constants.size(); ++i) {
            values[NPU_CHAIN_OPERANDS + i] =
                spec::immediate_of<T>({.immediate = chain.constants[i]});
        }
        const Shape& shape = chain.sums ? kernel_.inputs[0].shape : kernel_.output.shape;
        spec::LaneSum sum;
        return for_each(shape, [&] {
            for (std::size_t i = 0; i < chain.operands.size(); ++i) {
                values[i] = value_of<T>(in(i), kernel_.inputs[i].type, chain.operands[i]);
            }
            const T value = spec::take_steps<T>(chain.steps, values);
            if (!chain.sums) {
                return spec::write_result(out(), chain.result, value);
            }
            sum.add(static_cast<float>(value));
            if (position_.back() + 1 == shape.back()) {
                spec::write_result(out(), chain.result, std::exchange(sum, {}).total());
            }
        });
    }

    template <typename T>
    bool fold(const kernel::Reduce& reduce) {
        const View& input = kernel_.inputs[0];
        return for_each(input.shape, [&] {
            bool starts = true;
            for (std::size_t d = 0; d < input.rank(); ++d) {
                starts = starts && (kernel_.output.shape[d] != 1 || position_[d] == 0);
            }
            const T next = value_of<T>(in(0), input.type, {.zero_point = reduce.zero_point});
            const T so_far =
                starts ? spec::fold_start(reduce.reduction, next) : spec::read<T>(out());
            spec::write_result(out(), plain_result(reduce.compute_type),
                               spec::fold(reduce.reduction, so_far, next));
        });
    }

    template <typename Visit>
    bool for_each(const Shape& shape, Visit visit) {
        position_.assign(shape.size(), 0);
        for (std::int64_t left = element_count(shape); left > 0; --left) {
            visit();
            for (std::size_t d = shape.size(); d-- > 0 && ++position_[d] == shape[d];) {
                position_[d] = 0;
            }
        }
        return true;
    }

    std::int64_t offset_in(const View& view) const {
        std::int64_t offset = view.offset;
        for (std::size_t d = 0; d < view.rank(); ++d) {
            offset += view.shape[d] != 1 ? position_[d] * view.strides[d] : 0;
        }
        return offset;
    }

    const std::byte* in(std::size_t i) const { return inputs_[i] + offset_in(kernel_.inputs[i]); }
    std::int64_t integer(std::size_t i) const {
        return spec::read_integer(in(i), device_type(kernel_.inputs[i].type));
    }
    std::byte* out() const { return output_ + offset_in(kernel_.output); }
    void store(const void* element) const {
        std::memcpy(out(), element, size_of(kernel_.output.type));
    }

    const Kernel& kernel_;
    std::span<const std::byte* const> inputs_;
    std::byte* output_;
    Shape position_;
};

}  // namespace

bool evaluate(const Kernel& kernel, std::span<const std::byte* const> inputs, std::byte* output) {
    const spec::DefaultFloatEnvironment environment;
    return std::visit(Evaluator(kernel, inputs, output), kernel.operation);
}

std::int64_t operand_bits(const std::byte* element, DataType type, npu_operand operand,
                          DataType compute_type) {
    const spec::DefaultFloatEnvironment environment;
    if (compute_type == DataType::Float32) {
        return std::bit_cast<std::uint32_t>(value_of<float>(element, type, operand));
    }
    return compute_type == DataType::Int32 ? value_of<std::int32_t>(element, type, operand)
                                           : value_of<std::int64_t>(element, type, operand);
}

}  // namespace npu::umd
