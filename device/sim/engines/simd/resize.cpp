// SPDX-License-Identifier: MIT
// RESIZE. When a picture grows, neighbouring outputs have the same four inputs, whose products with
// the row's weights are kept from one to the next.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <span>
#include <type_traits>

#include "device/sim/engines/simd/elements.hpp"
#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/rectangles.hpp"
#include "device/sim/engines/simd/results.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

// A struct npu_resize_tap with its indices turned into byte offsets.
struct Tap {
    Tap(npu_resize_tap tap, std::int32_t origin, std::uint32_t size, std::size_t stride)
        : offset{resize_source(tap.index[0], origin, size) * stride,
                 resize_source(tap.index[1], origin, size) * stride},
          weight{tap.weight[0], tap.weight[1]} {}

    std::size_t offset[2];
    std::int32_t weight[2];
};

constexpr std::size_t kTaskElements = 32 << 10;
constexpr std::size_t kStripPixels = 64;
constexpr std::size_t kMostColumns = Scratch::kBytes / sizeof(Tap);

// Calls body(y, its tap, the columns' taps) for each row of the output, on any thread.
template <typename Body>
void for_each_row(const npu_cmd_resize& command, Sram sram, Workers& workers, const Body& body) {
    const npu_feature_map& input = command.input;
    const npu_feature_map& output = command.output;
    const Parts bands(output.height, kTaskElements / output.width / output.channels);
    workers.run(bands.count, [&](std::uint32_t band, Scratch scratch) {
        auto* columns = reinterpret_cast<Tap*>(scratch.data);
        for (std::uint32_t x = 0; scratch.fresh && x < output.width; ++x) {
            columns[x] = {sram.entry<npu_resize_tap>(command.columns, x), command.column_origin,
                          input.width, input.pixel_stride};
        }
        for (std::uint32_t y = bands.begin(band); y < bands.begin(band + 1); ++y) {
            body(y,
                 Tap(sram.entry<npu_resize_tap>(command.rows, y), command.row_origin, input.height,
                     input.row_stride),
                 columns);
        }
    });
}

void resize_nearest(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    const std::size_t bytes = command.output.channels * size_of(command.type);
    for_each_row(command, sram, workers, [&](std::uint32_t y, const Tap& row, const Tap* columns) {
        const std::byte* from = sram.at(command.input.address + row.offset[0]);
        for (std::uint32_t x = 0; x < command.output.width; ++x) {
            std::memcpy(sram.pixel(command.output, y, x), from + columns[x].offset[0], bytes);
        }
    });
}

// Whether NPU_RESIZE_FIXED's sum of 8-bit elements stays within 32 bits.
bool has_small_weights(Sram sram, std::uint32_t table, std::uint32_t entries) {
    for (std::uint32_t i = 0; i < entries; ++i) {
        const auto tap = sram.entry<npu_resize_tap>(table, i);
        if (std::llabs(tap.weight[0]) + std::llabs(tap.weight[1]) > 2048) {
            return false;
        }
    }
    return true;
}

// What the result stage needs to make an element of a sum.
template <ElementType Type>
Ints finish(Floats sum) {
    return as<std::int32_t>(kIsFloat<Type> ? sum : hn::Add(sum, all(0.5F)));
}

template <ElementType Type>
Ints finish(Ints sum) {
    return hn::IfNegativeThenNegOrUndefIfZero(
        sum, hn::ShiftRight<20>(hn::Add(hn::Abs(sum), all(1 << 19))));
}

// One part of the lanes of some pixels of a row, with sums of the type T.
template <ElementType Type, typename T>
void blend(const std::byte* input, const std::byte* end, Tap row, std::span<const Tap> columns,
           std::size_t p, Lanes* to) {
    for (auto column = columns.begin(); column != columns.end();) {
        const std::size_t left = column->offset[0];
        const std::size_t right = column->offset[1];
        hn::Vec<hn::ScalableTag<T>> corners[4];
        NPU_UNROLL(4)
        for (int i = 0; i < 4; ++i) {
            const Bounded<kVectorLanes * kSize<Type>> corner(
                input + row.offset[i % 2] + (i < 2 ? left : right), end);
            const Ints value = load_elements<Type>(kOf<std::int32_t>, corner.data());
            const Ints number = std::is_integral_v<T> || kIsFloat<Type>
                                    ? value
                                    : as<std::int32_t>(hn::ConvertTo(kOf<float>, value));
            corners[i] = hn::Mul(as<T>(number), all(std::bit_cast<T>(row.weight[i % 2])));
        }
        do {
            const auto a = all(std::bit_cast<T>(column->weight[0]));
            const auto b = all(std::bit_cast<T>(column->weight[1]));
            const auto on_the_left = hn::Add(hn::Mul(corners[0], a), hn::Mul(corners[1], a));
            (to++)->part[p] = finish<Type>(
                hn::Add(hn::Add(on_the_left, hn::Mul(corners[2], b)), hn::Mul(corners[3], b)));
        } while (++column != columns.end() && column->offset[0] == left &&
                 column->offset[1] == right);
    }
}

template <ElementType Type, typename T>
void resize_bilinear(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    const npu_result saturating =
        kIsFloat<Type>
            ? npu_result{.min = kSignBit | kInfinityBits, .max = kInfinityBits, .type = Type}
            : npu_result{.min = range_of(Type).min, .max = range_of(Type).max, .type = Type};
    const ResultWriter writer(saturating, !std::is_integral_v<T>);
    const npu_feature_map& output = command.output;
    const std::byte* end = end_of(sram, command.input, Type);
    for_each_row(command, sram, workers, [&](std::uint32_t y, const Tap& row, const Tap* columns) {
        Lanes strip[kStripPixels];
        clear(strip);
        for (std::size_t x = 0; x < output.width; x += kStripPixels) {
            const std::size_t count = std::min(output.width - x, kStripPixels);
            for (std::uint32_t channel = 0; channel < output.channels; channel += kLanes) {
                const std::uint32_t width = std::min(output.channels - channel, kLanes);
                for (std::size_t p = 0; p * kVectorLanes < width; ++p) {
                    blend<Type, T>(
                        sram.at(command.input.address + (channel + p * kVectorLanes) * kSize<Type>),
                        end, row, {columns + x, count}, p, strip);
                }
                writer.write({strip, count}, {sram.pixel(output, y, x) + channel * kSize<Type>,
                                              output.pixel_stride, width});
            }
        }
    });
}

}  // namespace

bool run(const npu_cmd_resize& command, Sram sram, Workers& workers) {
    if (command.output.width > kMostColumns) {
        return false;
    }
    if (command.mode == NPU_RESIZE_NEAREST) {
        resize_nearest(command, sram, workers);
        return true;
    }
    if (command.mode == NPU_RESIZE_FLOAT) {
        return with_lane_type(command.type, [&]<ElementType Type>(TypeTag<Type>) {
            resize_bilinear<Type, float>(command, sram, workers);
        });
    }
    if (!is_8_bit_integer(command.type) ||
        !has_small_weights(sram, command.rows, command.output.height) ||
        !has_small_weights(sram, command.columns, command.output.width)) {
        return false;
    }
    (command.type == NPU_TYPE_U8
         ? resize_bilinear<NPU_TYPE_U8, std::int32_t>
         : resize_bilinear<NPU_TYPE_I8, std::int32_t>)(command, sram, workers);
    return true;
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
