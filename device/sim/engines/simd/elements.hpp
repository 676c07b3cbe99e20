// SPDX-License-Identifier: MIT
// How elements of each type are loaded into lanes.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <type_traits>

#include "device/sim/engines/simd/lanes.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {

// A vector may be loaded past the elements that are wanted, but never past the end of the operand:
// what follows may be outside SRAM, or being written by another thread. This reads `Size` bytes,
// as zeros from `end` on.
template <std::size_t Size>
class Bounded {
public:
    Bounded(const std::byte* from, const std::byte* end) : data_(from) {
        if (end - from < static_cast<std::ptrdiff_t>(Size)) [[unlikely]] {
            copy_ = {};
            std::memcpy(copy_.data(), from, std::max<std::ptrdiff_t>(end - from, 0));
            data_ = copy_.data();
        }
    }
    Bounded(const Bounded&) = delete;

    const std::byte* data() const { return data_; }

private:
    const std::byte* data_;
    std::array<std::byte, Size> copy_;
};

inline const std::byte* end_of(Sram sram, const npu_feature_map& map, ElementType type) {
    return sram.pixel(map, map.height - 1, map.width - 1) + map.channels * size_of(type);
}

template <ElementType Type>
using TypeTag = std::integral_constant<ElementType, Type>;

template <ElementType Type>
inline constexpr bool kIsFloat =
    Type == NPU_TYPE_F16 || Type == NPU_TYPE_BF16 || Type == NPU_TYPE_F32;

template <ElementType Type>
inline constexpr std::size_t kSize = Type <= NPU_TYPE_I8                            ? 1
                                     : Type == NPU_TYPE_I32 || Type == NPU_TYPE_F32 ? 4
                                                                                    : 2;

// Calls body with the TypeTag of a type of number that load_elements takes, and says whether it is
// one.
template <typename Body>
bool with_lane_type(ElementType type, Body body) {
    switch (type) {
    case NPU_TYPE_U8: body(TypeTag<NPU_TYPE_U8>{}); return true;
    case NPU_TYPE_I8: body(TypeTag<NPU_TYPE_I8>{}); return true;
    case NPU_TYPE_I16: body(TypeTag<NPU_TYPE_I16>{}); return true;
    case NPU_TYPE_I32: body(TypeTag<NPU_TYPE_I32>{}); return true;
    case NPU_TYPE_F16: body(TypeTag<NPU_TYPE_F16>{}); return true;
    case NPU_TYPE_BF16: body(TypeTag<NPU_TYPE_BF16>{}); return true;
    case NPU_TYPE_F32: body(TypeTag<NPU_TYPE_F32>{}); return true;
    default: return false;
    }
}

// An element for each of the tag's lanes, which hold signed integers: the value, or an fp32's bits.
template <ElementType Type, typename D>
HWY_INLINE hn::Vec<D> load_elements(D d, const std::byte* from) {
    if constexpr (kSize<Type> == sizeof(hn::TFromD<D>)) {
        return load(d, from);
    } else if constexpr (Type == NPU_TYPE_BOOL) {
        return hn::Min(load_elements<NPU_TYPE_U8>(d, from), hn::Set(d, 1));
    } else if constexpr (Type == NPU_TYPE_F16) {
        return hn::BitCast(
            d, hn::PromoteTo(hn::RebindToFloat<D>(), load(hn::Rebind<hwy::float16_t, D>(), from)));
    } else if constexpr (Type == NPU_TYPE_BF16) {
        return hn::ShiftLeft<16>(hn::PromoteTo(d, load(hn::Rebind<std::uint16_t, D>(), from)));
    } else {
        using Byte = std::conditional_t<Type == NPU_TYPE_U8, std::uint8_t, std::int8_t>;
        using Stored = std::conditional_t<kSize<Type> == 1, Byte, std::int16_t>;
        return hn::PromoteTo(d, load(hn::Rebind<Stored, D>(), from));
    }
}

template <ElementType Type>
HWY_INLINE Lanes load16(const std::byte* from) {
    Lanes lanes;
    for (std::size_t p = 0; p < kParts; ++p) {
        lanes.part[p] =
            load_elements<Type>(kOf<std::int32_t>, from + p * kVectorLanes * kSize<Type>);
    }
    return lanes;
}

template <ElementType Type>
HWY_INLINE Lanes load16(const std::byte* from, const std::byte* end) {
    return load16<Type>(Bounded<kLanes * kSize<Type>>(from, end).data());
}

inline void convert_to_floats(std::span<Lanes> values) {
    for (Lanes& lanes : values) {
        for (Ints& part : lanes.part) {
            part = as<std::int32_t>(hn::ConvertTo(kOf<float>, part));
        }
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
