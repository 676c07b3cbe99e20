// SPDX-License-Identifier: MIT
// Loads and stores of consecutive elements. What might stop the run is left to the exact path.
#pragma once

#include "device/sim/riscv/simd/blocks.hpp"
#include "device/sim/riscv/vector/handlers.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::riscv::NPU_TARGET {

// As Context::owns(), of at most a group of registers. It reads past their last granule's entry.
HWY_INLINE bool owns(const Context& context, Word address, Word size, bool writes) {
    const Memory& memory = context.memory;
    if (memory.owners == nullptr || !context.in_sram(address)) {
        return true;
    }
    const Word offset = address - NPU_KERNEL_SRAM_BASE;
    const Word last = (offset + size - 1) / kGranuleBytes;
    const std::uint8_t* owners = memory.owners + offset / kGranuleBytes;
    const hn::Full128<std::uint8_t> d;
    const auto first_16 = hn::LoadU(d, owners);
    const auto allowed = hn::Or(hn::Eq(first_16, hn::Set(d, memory.owner)),
                                hn::Eq(first_16, hn::Set(d, writes ? memory.owner : kReadByAll)));
    // There are 17 at most.
    return hn::AllFalse(
               d,
               hn::AndNot(allowed, hn::FirstN(d, std::min(last - offset / kGranuleBytes, 16U)))) &&
           context.may_use(memory.owners[last], writes);
}

// Of whole host vectors.
HWY_INLINE void copy_vectors(std::byte* to, const std::byte* from, std::size_t size) {
    const auto copy = [&](std::size_t at) HWY_ATTR {
        store(to + at, load(kOf<std::uint8_t>, from + at));
        asm volatile("");  // or the loop becomes a call
    };
    constexpr std::size_t kRun = 8 * kVectorBytes;
    std::size_t first = 0;
    for (; first + kRun <= size; first += kRun) {
        NPU_UNROLL(8)
        for (std::size_t at = 0; at < kRun; at += kVectorBytes) {
            copy(first + at);
        }
    }
    for (; first < size; first += kVectorBytes) {
        copy(first);
    }
}

template <typename T>
HWY_NOINLINE bool copy_active(const Context& context, const VectorInstruction& v,
                              std::byte* place) {
    const Active active(context, v.masked);
    std::byte* to = v.stores ? place : context.group(v.rd);
    const std::byte* from = v.stores ? context.group(v.rd) : place;
    Word first = 0;
    while (first + kBlockOf<T> <= active.end()) {
        const auto chosen = active.from<BitsFor<kBlockOf<T>>>(first);
        for (Word at = 0; at < kBlockOf<T>; at += kLanesOf<T>, first += kLanesOf<T>) {
            hn::BlendedStore(load(kOf<T>, from + first * sizeof(T)), mask_from<T>(chosen >> at),
                             kOf<T>, reinterpret_cast<T*>(to) + first);
        }
    }
    for (; first < active.end(); ++first) {
        if (active.has(first)) {
            put(to, first, get<T>(from, first));
        }
    }
    return true;
}

template <bool Whole>
bool run_unit_stride(Context& context, const VectorInstruction& v) {
    const Word address = context.hart.x[v.rs1];
    const Word size = Whole ? v.fields * kVectorRegisterBytes : context.hart.vl << v.width;
    std::byte* place = context.locate(address, size, v.stores);
    if (place == nullptr || size == 0 || (address & ((1U << v.width) - 1)) != 0 ||
        (!Whole && v.fields != 1) || !owns(context, address, size, v.stores)) [[unlikely]] {
        return execute_transfer(context, v);
    }
    if (!Whole && !Active(context, v.masked).has_all()) [[unlikely]] {
        return v.width == 0   ? copy_active<Element<0>>(context, v, place)
               : v.width == 1 ? copy_active<Element<1>>(context, v, place)
                              : copy_active<Element<2>>(context, v, place);
    }
    std::byte* to = v.stores ? place : context.group(v.rd);
    const std::byte* from = v.stores ? context.group(v.rd) : place;
    if (size % kVectorBytes != 0) [[unlikely]] {
        std::memcpy(to, from, size);
    } else {
        copy_vectors(to, from, size);
    }
    return true;
}

inline bool run_whole_move(Context& context, const VectorInstruction& v) {
    copy_vectors(context.group(v.rd), context.group(v.rs2), v.fields * kVectorRegisterBytes);
    return true;
}

}  // namespace npu::sim::riscv::NPU_TARGET
HWY_AFTER_NAMESPACE();
