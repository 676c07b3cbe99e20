// SPDX-License-Identifier: MIT
// All that an instruction of a kernel core reaches during one run().
#pragma once

#include <array>
#include <cstring>
#include <span>

#include "device/sim/riscv/floats.hpp"
#include "device/sim/riscv/hart.hpp"
#include "device/sim/riscv/vector/instruction.hpp"

namespace npu::sim::riscv {

template <typename T>
[[gnu::always_inline]] inline T get(const std::byte* elements, std::size_t index = 0) {
    T value;
    std::memcpy(&value, elements + index * sizeof(T), sizeof(T));
    return value;
}

template <typename T>
[[gnu::always_inline]] inline void put(std::byte* elements, std::size_t index, T value) {
    std::memcpy(elements + index * sizeof(T), &value, sizeof(T));
}

struct Context;

// Runs an instruction that is legal. If it does not retire, this gives false and sets `stop`.
using VectorHandler = bool (*)(Context&, const VectorInstruction&);
using VectorHandlers = std::array<std::array<VectorHandler, kVectorOperations>, kWidths>;

struct Context {
    Hart& hart;
    Memory memory;
    std::span<const std::byte> rom;
    Word rom_address;
    Watcher* watcher;
    bool keeps_flags;
    bool exact;  // nothing may use HostFloats
    const VectorHandlers& all_handlers;

    // These follow from vtype and frm.
    Word vlmax = 0;
    int sew = 0;
    unsigned configuration = 0;
    const VectorHandler* handlers = nullptr;
    Rounding frm = kToEven;
    unsigned host_roundings = 0;  // a bit for each rm with which HostFloats will do

    Stop stop{};

    void set_vtype(Word vtype, Word wanted_length) {
        vlmax = vlmax_of(vtype);
        hart.vtype = vlmax != 0 ? vtype : kSign;
        hart.vl = wanted_length < vlmax ? wanted_length : vlmax;
        sew = vlmax != 0 ? sew_of(vtype) : 0;
        configuration = (configuration & kBadRounding) | (vlmax != 0 ? vtype % 32 : kNoVtype);
        handlers = all_handlers[sew].data();
    }

    void set_fcsr(Word fcsr) {
        hart.fcsr = bits(fcsr, 7, 0);
        frm = static_cast<Rounding>(bits(fcsr, 7, 5));
        configuration = configuration % kBadRounding | (frm > kToAway ? kBadRounding : 0);
        host_roundings = exact ? 0 : 1U << kToEven | (frm == kToEven ? 1U << kDynamic : 0);
    }

    void accrue(const ExactFloats& floats) { hart.fcsr |= keeps_flags ? floats.flags : 0; }

    std::byte* group(unsigned first) const { return &hart.v[first * kVectorRegisterBytes]; }

    Word scalar(const VectorInstruction& v) const {
        return v.source == VectorInstruction::Source::Float ? hart.f[v.rs1]
                                                            : hart.x[v.rs1] + v.immediate;
    }

    // These two give false, for an instruction that does not retire to return.
    bool halt(Stop::Reason reason) {
        stop = {reason};
        return false;
    }

    bool raise(npu_kernel_cause cause, Word value = 0) {
        stop = {Stop::Reason::Exception, cause, value};
        return false;
    }

    bool may_use(std::uint8_t owner, bool writes) const {
        return owner == memory.owner || (owner == kReadByAll && !writes);
    }

    // Null unless all of these bytes are in one memory that allows it. Owners are not asked.
    [[gnu::always_inline]] std::byte* locate(Word address, std::uint64_t size, bool writes) const {
        if (const Word at = address - NPU_KERNEL_SRAM_BASE; at + size <= memory.sram.size()) {
            return memory.sram.data() + at;
        }
        if (const Word at = address - NPU_KERNEL_LOCAL_BASE; at + size <= memory.local.size()) {
            return memory.local.data() + at;
        }
        if (const Word at = address - rom_address; at + size <= rom.size() && !writes) {
            return const_cast<std::byte*>(rom.data()) + at;
        }
        return nullptr;
    }

    bool in_sram(Word address) const { return address - NPU_KERNEL_SRAM_BASE < memory.sram.size(); }

    // The rest is in memory.cpp. These two take bytes that locate() has found.
    bool owns(Word address, Word size, bool writes) const;
    bool tell_watcher(Word address, Word size, bool writes);
    // Whether one value may be accessed. If not, this sets `stop`. The watcher is not told.
    bool check(Word address, Word size, bool writes);
};

}  // namespace npu::sim::riscv
