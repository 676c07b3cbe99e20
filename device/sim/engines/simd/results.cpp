// SPDX-License-Identifier: MIT
#include "device/sim/engines/simd/results.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "device/sim/engines/simd/elements.hpp"
#include "device/sim/engines/simd/rounding.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

constexpr std::size_t kPartScalesBytes = kVectorLanes * sizeof(npu_scale);

// NPU_ROUND_FP64, on half a vector.
template <typename V>
V round_through_fp64(V x, const std::byte* scales) {
    const auto product = hn::Mul(hn::PromoteTo(kOf<double>, x), load(kOf<double>, scales));
    const auto number = hn::IfThenZeroElse(hn::IsNaN(product), product);
    // A whole half would carry the number just below it up to 1.
    const auto nearly_half = hn::CopySignToAbs(all(0x1.fffffffffffffp-2), number);
    return hn::DemoteTo(hn::DFromV<V>(), hn::Add(number, nearly_half));
}

// Floats at least this far from zero are beyond any clamp that the vector path takes.
constexpr std::int32_t kTruncationLimit = 1 << 30;

// Adding -0 changes nothing.
Floats part_of(const Lanes* bias, std::size_t p) {
    return bias != nullptr ? as<float>(bias->part[p]) : all(-0.0F);
}

void truncate_to_integers(std::span<Lanes> values) {
    const Floats limit = all<float>(kTruncationLimit);
    for (Lanes& lanes : values) {
        for (Ints& part : lanes.part) {
            const Floats number = hn::IfThenZeroElse(hn::IsNaN(as<float>(part)), as<float>(part));
            part =
                hn::ConvertInRangeTo(kOf<std::int32_t>, hn::Clamp(number, hn::Neg(limit), limit));
        }
    }
}

template <typename T>
HWY_INLINE auto low_bits(Ints values) {
    return hn::TruncateTo(hn::Rebind<T, hn::DFromV<Ints>>(), as<std::uint32_t>(values));
}

auto to_bf16(Floats x) {
    const Ints odd = hn::And(hn::ShiftRight<16>(as<std::int32_t>(x)), all(1));
    return low_bits<std::uint16_t>(
        hn::ShiftRight<16>(hn::Add(as<std::int32_t>(x), hn::Add(odd, all(0x7fff)))));
}

// Stores convert(vector, part) for each vector of the values that has a place.
template <typename Convert>
HWY_INLINE void store_all(std::span<const Lanes> values, Destination to, Convert convert) {
    constexpr std::size_t kBytes = hn::DFromV<decltype(convert(Ints(), 0))>().MaxBytes();
    const std::size_t size = to.width * (kBytes / kVectorLanes);
    if (to.width == kLanes) {
        for (const Lanes& lanes : values) {
            for (std::size_t p = 0; p < kParts; ++p) {
                store(to.first + p * kBytes, convert(lanes.part[p], p));
            }
            to.first += to.stride;
        }
        return;
    }
    for (std::size_t p = 0; p * kBytes < size; ++p) {
        for (std::size_t row = 0; row < values.size(); ++row) {
            store_prefix(to.first + row * to.stride + p * kBytes, convert(values[row].part[p], p),
                         size - p * kBytes);
        }
    }
}

// Turns four vectors of scaled values into one of bytes. Unsigned ones are clamped 128 lower down.
class BytePacker {
public:
    explicit BytePacker(const npu_result& result) {
        const int lowered = result.type == NPU_TYPE_U8 ? 128 : 0;
        zero_point_ = all(static_cast<std::int16_t>(result.zero_point - lowered));
        min_ = all(static_cast<std::int8_t>(result.min - lowered));
        max_ = all(static_cast<std::int8_t>(result.max - lowered));
        flip_ = all(static_cast<std::int8_t>(lowered));
    }

    HWY_INLINE Bytes operator()(Ints a, Ints b, Ints c, Ints d) const {
        const auto first =
            hn::SaturatedAdd(hn::ReorderDemote2To(kOf<std::int16_t>, a, b), zero_point_);
        const auto second =
            hn::SaturatedAdd(hn::ReorderDemote2To(kOf<std::int16_t>, c, d), zero_point_);
        const auto bytes =
            hn::Clamp(hn::ReorderDemote2To(kOf<std::int8_t>, first, second), min_, max_);
        const auto order = hn::IndicesFromVec(kOf<std::int32_t>, load(kOrder.data()));
        return as<std::uint8_t>(
            hn::TableLookupLanes(as<std::int32_t>(hn::Xor(bytes, flip_)), order));
    }

private:
    // Packing leaves four lanes of each of the four vectors in every 128 bits.
    static constexpr auto kOrder =
        kIsAvx512
            ? std::array<std::int32_t, kLanes>{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15}
        : kParts == 2 ? std::array<std::int32_t, kLanes>{0, 4, 1, 5, 2, 6, 3, 7}
                      : std::array<std::int32_t, kLanes>{0, 1, 2, 3};

    hn::Vec<hn::ScalableTag<std::int16_t>> zero_point_;
    hn::Vec<hn::ScalableTag<std::int8_t>> min_;
    hn::Vec<hn::ScalableTag<std::int8_t>> max_;
    hn::Vec<hn::ScalableTag<std::int8_t>> flip_;
};

// One part of the values, four rows at a time.
template <typename Scale>
void scale_to_bytes(std::span<const Lanes> values, std::size_t p, Destination to,
                    const npu_result& result, Scale scale) {
    const BytePacker pack(result);
    const hn::Half<hn::DFromV<Bytes>> half;
    const hn::Half<decltype(half)> quarter;
    const std::size_t size = to.width - p * kVectorLanes;
    const bool dense = to.stride == kVectorLanes && size == kVectorLanes;
    std::byte* next = to.first + p * kVectorLanes;
    std::size_t row = 0;
    for (; row + 4 <= values.size(); row += 4, next += 4 * to.stride) {
        const Bytes bytes = pack(scale(values[row].part[p]), scale(values[row + 1].part[p]),
                                 scale(values[row + 2].part[p]), scale(values[row + 3].part[p]));
        if (dense) {
            store(next, bytes);
            continue;
        }
        store_prefix(next, hn::LowerHalf(quarter, hn::LowerHalf(half, bytes)), size);
        store_prefix(next + to.stride, hn::UpperHalf(quarter, hn::LowerHalf(half, bytes)), size);
        store_prefix(next + 2 * to.stride, hn::LowerHalf(quarter, hn::UpperHalf(half, bytes)),
                     size);
        store_prefix(next + 3 * to.stride, hn::UpperHalf(quarter, hn::UpperHalf(half, bytes)),
                     size);
    }
    for (; row < values.size(); ++row, next += to.stride) {
        const Ints x = scale(values[row].part[p]);
        store_prefix(next, hn::ResizeBitCast(quarter, pack(x, x, x, x)), size);
    }
}

}  // namespace

void rescale(std::span<Lanes> values, std::uint8_t rounding, const std::byte* scales) {
    for (std::size_t p = 0; p < kParts && rounding != NPU_ROUND_NONE;
         ++p, scales += kPartScalesBytes) {
        if (rounding == NPU_ROUND_DOUBLE) {
            const RoundTwice scale{FixedScales(scales)};
            for (Lanes& lanes : values) {
                lanes.part[p] = scale(lanes.part[p]);
            }
        } else if (rounding == NPU_ROUND_FP64) {
            const hn::Half<hn::DFromV<Ints>> half;
            for (Lanes& lanes : values) {
                lanes.part[p] = hn::Combine(
                    kOf<std::int32_t>,
                    round_through_fp64(hn::UpperHalf(half, lanes.part[p]), scales + kVectorBytes),
                    round_through_fp64(hn::LowerHalf(half, lanes.part[p]), scales));
            }
        } else {
            for (std::size_t i = 0; i < values.size() * kVectorLanes; ++i) {
                const FixedScale scale(
                    read<npu_scale>(scales + i % kVectorLanes * sizeof(npu_scale)));
                const std::size_t at =
                    i / kVectorLanes * kLanes + p * kVectorLanes + i % kVectorLanes;
                set_lane(values.data(), at,
                         round_once(lane<std::int32_t>(values.data(), at), scale));
            }
        }
    }
}

ResultWriter::ResultWriter(const npu_result& result, bool of_floats)
    : result_(result), of_floats_(of_floats), scales_(same_for_all_lanes(result.scale)) {
    const Int128 low = Int128{result.min} - result.zero_point;
    const Int128 high = Int128{result.max} - result.zero_point;
    low_ = saturate<std::int32_t>(low);
    high_ = saturate<std::int32_t>(high);
    const bool clamp_fits = of_floats ? low >= -kTruncationLimit && high <= kTruncationLimit
                                      : low <= INT32_MAX && high >= INT32_MIN;
    const bool wraps = result.type != NPU_TYPE_I64 && result.type != NPU_TYPE_BOOL;
    in_vectors_ = is_float(result.type) || (clamp_fits && (wraps || result.zero_point == 0));
    const IntegerRange range = range_of(result.type);
    of_plain_bytes_ = is_8_bit_integer(result.type) && range.contains(result.min) &&
                      range.contains(result.max) && range.contains(result.zero_point);
}

void ResultWriter::write(std::span<Lanes> values, const Destination& to, const std::byte* scales,
                         const Lanes* bias) const {
    if (scales == nullptr) {
        scales = reinterpret_cast<const std::byte*>(scales_.data());
    }
    if (is_float(result_.type)) {
        if (!of_floats_) {
            rescale(values, result_.rounding, scales);
            convert_to_floats(values);
        }
        return write_floats(values, to, bias);
    }
    for (std::size_t p = 0; p < kParts && bias != nullptr; ++p) {
        for (Lanes& lanes : values) {
            lanes.part[p] = as<std::int32_t>(hn::Add(as<float>(lanes.part[p]), part_of(bias, p)));
        }
    }
    if (!in_vectors_) {
        return write_lane_by_lane(values, to, scales);
    }
    if (of_floats_) {
        truncate_to_integers(values);
    }
    if (of_plain_bytes_) {
        return write_bytes(values, to, scales);
    }
    rescale(values, result_.rounding, scales);
    write_integers(values, to);
}

void ResultWriter::write_dense(Lanes* values, std::size_t count, std::byte* to) const {
    const std::size_t whole = count / kLanes;
    const std::size_t stride = kLanes * size_of(result_.type);
    if (whole != 0) {
        write({values, whole}, {to, stride, kLanes});
    }
    if (const std::uint32_t rest = count % kLanes; rest != 0) {
        write({values + whole, 1}, {to + whole * stride, stride, rest});
    }
}

void ResultWriter::write_lane_by_lane(std::span<const Lanes> values, const Destination& to,
                                      const std::byte* scales) const {
    for (std::size_t row = 0; row < values.size(); ++row) {
        for (std::uint32_t i = 0; i < to.width; ++i) {
            std::byte* element = to.first + row * to.stride + i * size_of(result_.type);
            if (of_floats_) {
                write_result(element, result_, lane<float>(&values[row], i));
            } else {
                write_result(element, result_, read<npu_scale>(scales + i * sizeof(npu_scale)),
                             lane<std::int32_t>(&values[row], i));
            }
        }
    }
}

void ResultWriter::write_bytes(std::span<Lanes> values, const Destination& to,
                               const std::byte* scales) const {
    if (result_.rounding != NPU_ROUND_DOUBLE) {
        rescale(values, result_.rounding, scales);
    }
    for (std::size_t p = 0; p * kVectorLanes < to.width; ++p) {
        if (result_.rounding != NPU_ROUND_DOUBLE) {
            scale_to_bytes(values, p, to, result_, Unscaled{});
        } else if (const FixedScales fixed(scales + p * kPartScalesBytes); !fixed.only_shrink()) {
            scale_to_bytes(values, p, to, result_, RoundTwice(fixed));
        } else if (low_ >= 0) {
            scale_to_bytes(values, p, to, result_, Shrink<true>(fixed));
        } else {
            scale_to_bytes(values, p, to, result_, Shrink<false>(fixed));
        }
    }
}

void ResultWriter::write_integers(std::span<const Lanes> values, const Destination& to) const {
    const Ints low = all(low_);
    const Ints high = all(high_);
    const Ints zero_point = all(result_.zero_point);
    const auto most = all<std::uint32_t>(result_.type == NPU_TYPE_BOOL ? 1 : UINT32_MAX);
    const auto clamp = [=](Ints x, std::size_t) {
        return as<std::int32_t>(
            hn::Min(as<std::uint32_t>(hn::Add(hn::Clamp(x, low, high), zero_point)), most));
    };
    switch (size_of(result_.type)) {
    case 1:
        return store_all(
            values, to, [=](Ints x, std::size_t p) { return low_bits<std::uint8_t>(clamp(x, p)); });
    case 2:
        return store_all(values, to, [=](Ints x, std::size_t p) {
            return low_bits<std::uint16_t>(clamp(x, p));
        });
    case 4: return store_all(values, to, clamp);
    default:
        for (std::size_t row = 0; row < values.size(); ++row) {
            for (std::size_t i = 0; i < to.width; ++i) {
                const std::int64_t value =
                    std::clamp(lane<std::int32_t>(&values[row], i), low_, high_);
                sim::write(to.first + row * to.stride + i * sizeof value, value);
            }
        }
    }
}

void ResultWriter::write_floats(std::span<const Lanes> values, const Destination& to,
                                const Lanes* bias) const {
    const FloatClamp within(result_);
    Lanes addend;
    for (std::size_t p = 0; p < kParts; ++p) {
        addend.part[p] = as<std::int32_t>(part_of(bias, p));
    }
    const auto clamp = [=](Ints x, std::size_t p) {
        return within(hn::Add(as<float>(x), as<float>(addend.part[p])));
    };
    if (result_.type == NPU_TYPE_F32) {
        store_all(values, to, clamp);
    } else if (result_.type == NPU_TYPE_F16) {
        store_all(values, to, [=](Ints x, std::size_t p) {
            return hn::DemoteTo(hn::Rebind<hwy::float16_t, hn::DFromV<Floats>>(), clamp(x, p));
        });
    } else {
        store_all(values, to, [=](Ints x, std::size_t p) { return to_bf16(clamp(x, p)); });
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
