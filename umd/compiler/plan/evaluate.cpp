// SPDX-License-Identifier: MIT
#include "umd/compiler/plan/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "spec/chain.hpp"
#include "spec/float_environment.hpp"
#include "spec/pictures.hpp"
#include "spec/requantize.hpp"

namespace npu::umd {
namespace {

using enum kernel::MacInput;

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

    bool operator()(const kernel::MatMul& matmul) {
        const View& input = kernel_.inputs[kInput];
        const View& weights = kernel_.inputs[kWeights];
        const std::size_t last = input.rank() - 1;
        return multiply(matmul.mac, [&](auto add_term) {
            Shape at = position_;
            const std::int64_t channel = std::exchange(at[last], 0);
            const std::byte* row = element(kInput, at);
            at[last - 1] = channel;
            const std::byte* column = element(kWeights, at);
            for (std::int64_t k = 0; k < input.shape[last]; ++k) {
                add_term(row + k * input.strides[last], column + k * weights.strides[last]);
            }
        });
    }

    bool operator()(const kernel::Conv& conv) {
        const View& input = kernel_.inputs[kInput];
        const View& weights = kernel_.inputs[kWeights];
        return convolve(conv.mac, conv.window, [&](auto i, auto j, auto add_term) {
            const std::byte* pixel = tap(conv.window, i, j, 0);
            const std::byte* filter = element(kWeights, {position_[3], i, j, 0});
            for (std::int64_t c = 0; c < input.shape[3]; ++c) {
                add_term(pixel != nullptr ? pixel + c * input.strides[3] : nullptr,
                         filter + c * weights.strides[3]);
            }
        });
    }

    bool operator()(const kernel::Depthwise& depthwise) {
        const std::int64_t multiplier = kernel_.output.shape[3] / kernel_.inputs[kInput].shape[3];
        return convolve(depthwise.mac, depthwise.window, [&](auto i, auto j, auto add_term) {
            add_term(tap(depthwise.window, i, j, position_[3] / multiplier),
                     element(kWeights, {i, j, position_[3]}));
        });
    }

    bool operator()(const kernel::Pool& pool) {
        const Window& window = pool.window;
        return for_each(kernel_.output.shape, [&] {
            spec::write_pooled(out(), pool.result, pool.kind, type_of(0), window.y.size,
                               window.x.size,
                               [&](auto i, auto j) { return tap(window, i, j, position_[3]); });
        });
    }

    bool operator()(const kernel::Resize& resize) {
        const auto taps = [&](std::size_t axis) {
            return spec::read<npu_resize_tap>(element(axis, {position_[axis], 0}));
        };
        return for_each(kernel_.output.shape, [&] {
            spec::write_resized(out(), resize.mode, type_of(0), taps(1), taps(2),
                                [&](std::int64_t y, std::int64_t x) {
                                    return element(0, {position_[0], y, x, position_[3]});
                                });
        });
    }

    bool operator()(const auto&) { return false; }

private:
    // for_each_term(add_term) gives the input, or null, and the weight of each of an output's
    // terms.
    template <typename Terms>
    bool multiply(const kernel::Mac& mac, Terms for_each_term) {
        const auto compute = [&]<typename T>(T sum) {
            const Shape channel{position_.back()};
            const bool has_scales = kernel_.inputs[kScales].present();
            const std::byte* scale = has_scales ? element(kScales, channel) : nullptr;
            for_each_term([&](const std::byte* input, const std::byte* weight) {
                T factor = value_of<T>(weight, kernel_.inputs[kWeights].type,
                                       {.zero_point = mac.weights_zero_point});
                if (std::floating_point<T> && has_scales) {
                    factor *= spec::read<T>(scale);
                }
                const T value = input != nullptr ? value_of<T>(input, kernel_.inputs[kInput].type,
                                                               {.zero_point = mac.input_zero_point})
                                                 : 0;
                sum = spec::add_product(value, factor, sum);
            });
            if (kernel_.inputs[kBias].present()) {
                sum = spec::add(sum, spec::read<T>(element(kBias, channel)));
            }
            spec::write_result(
                out(), mac.result,
                std::integral<T> && has_scales ? spec::read<npu_scale>(scale) : mac.result.scale,
                sum);
        };
        return !mac.chain && !mac.codes && for_each(kernel_.output.shape, [&] {
            spec::with_compute_type(device_type(mac.accumulator), compute);
        });
    }

    template <typename Terms>
    bool convolve(const kernel::Mac& mac, const Window& window, Terms for_each_term_of_tap) {
        return multiply(mac, [&](auto add_term) {
            for (std::int64_t i = 0; i < window.y.size * window.x.size; ++i) {
                for_each_term_of_tap(i / window.x.size, i % window.x.size, add_term);
            }
        });
    }

    // The input's element under a tap of this position's window, or null outside the picture.
    const std::byte* tap(const Window& window, std::int64_t i, std::int64_t j,
                         std::int64_t channel) const {
        const auto along = [](const WindowAxis& axis, std::int64_t position, std::int64_t index) {
            return position * axis.stride + index * axis.dilation - axis.pad_before;
        };
        const std::int64_t y = along(window.y, position_[1], i);
        const std::int64_t x = along(window.x, position_[2], j);
        const Shape& shape = kernel_.inputs[0].shape;
        return y >= 0 && y < shape[1] && x >= 0 && x < shape[2]
                   ? element(0, {position_[0], y, x, channel})
                   : nullptr;
    }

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
            const T first = reduce.start ? static_cast<T>(*reduce.start)
                                         : spec::fold_start(reduce.reduction, next);
            const T so_far = starts ? first : spec::read<T>(out());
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

    static std::int64_t offset_in(const View& view, const Shape& position) {
        std::int64_t offset = view.offset;
        for (std::size_t d = 0; d < view.rank(); ++d) {
            offset += view.shape[d] != 1 ? position[d] * view.strides[d] : 0;
        }
        return offset;
    }

    const std::byte* element(std::size_t i, const Shape& position) const {
        return inputs_[i] + offset_in(kernel_.inputs[i], position);
    }
    const std::byte* in(std::size_t i) const { return element(i, position_); }
    std::uint8_t type_of(std::size_t i) const { return device_type(kernel_.inputs[i].type); }
    std::int64_t integer(std::size_t i) const { return spec::read_integer(in(i), type_of(i)); }
    std::byte* out() const { return output_ + offset_in(kernel_.output, position_); }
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
