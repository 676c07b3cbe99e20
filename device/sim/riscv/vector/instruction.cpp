// SPDX-License-Identifier: MIT
// These checks are all that keeps an instruction within the register file.
#include "device/sim/riscv/vector/instruction.hpp"

#include <algorithm>
#include <bit>

namespace npu::sim::riscv {
namespace {

using enum VectorOperation;
using Source = VectorInstruction::Source;

constexpr std::uint64_t kAlways = ~std::uint64_t{0};

// The registers that an operand takes up.
struct Group {
    unsigned first = 0;
    unsigned count = 0;
    unsigned element_bits = 0;
    bool fractional = false;
    bool valid = true;

    unsigned end() const { return first + count; }
    bool overlaps(const Group& other) const { return first < other.end() && other.first < end(); }
};

Group group_of(unsigned first, int width, Word vtype) {
    if (width < 0 || width >= kWidths) {
        return {.valid = false};
    }
    const unsigned size = vlmax_of(vtype) * 8 << width;
    const unsigned count = std::max(size / NPU_KERNEL_VLEN, 1U);
    return {first, count, 8U << width, size < NPU_KERNEL_VLEN, count <= 8 && first % count == 0};
}

Group group_of(unsigned first, Operand operand, Word vtype) {
    if (operand == Operand::Mask) {
        return {first, 1, 1};
    }
    // A first element is written after all has been read, so it may be anywhere.
    return operand < Operand::Quarter ? Group{}
                                      : group_of(first, width_of(operand, sew_of(vtype)), vtype);
}

// An overlap is allowed where going through the elements in order destroys none that is yet to be
// read.
bool may_read(const Group& source, const Group& destination, bool disjoint) {
    if (!source.valid || !source.overlaps(destination)) {
        return source.valid;
    }
    if (disjoint || destination.element_bits == source.element_bits) {
        return !disjoint;
    }
    return destination.element_bits < source.element_bits
               ? destination.first == source.first
               : !source.fractional && destination.end() == source.end();
}

bool arithmetic_is_legal(const VectorInstruction& v, bool on_floats, Word vtype) {
    const Shape& shape = v.shape;
    const int sew = sew_of(vtype);
    const bool doubles = shape.vd == Operand::Double || shape.vs2 == Operand::Double ||
                         (shape.rules & kDoubleResult) != 0;
    const int widest = doubles ? sew + 1 : sew;
    if (widest >= kWidths || (on_floats && widest != 2)) {
        return false;
    }
    const bool disjoint = (shape.rules & kDisjoint) != 0;
    const Group vd = group_of(v.rd, shape.vd, vtype);
    if (v.masked && vd.first == 0 && vd.count != 0 && (shape.vd != Operand::Mask || disjoint)) {
        return false;
    }
    return vd.valid && may_read(group_of(v.rs2, shape.vs2, vtype), vd, disjoint) &&
           (v.source != Source::Vector ||
            may_read(group_of(v.rs1, shape.vs1, vtype), vd, disjoint));
}

bool transfer_is_legal(const VectorInstruction& v, Word vtype) {
    Group data = group_of(v.rd, v.operation == Indexed ? sew_of(vtype) : v.width, vtype);
    data.count *= v.fields;
    if (!data.valid || data.count > 8 || data.end() > 32 || (v.masked && !v.stores && v.rd == 0)) {
        return false;
    }
    return v.operation != Indexed ||
           may_read(group_of(v.rs2, v.width, vtype), v.stores ? Group{} : data, v.fields > 1);
}

template <typename IsLegal>
std::uint64_t configurations(bool needs_rounding, IsLegal is_legal) {
    std::uint64_t legal = 0;
    for (Word vtype = 0; vtype < kNoVtype; ++vtype) {
        if (vlmax_of(vtype) != 0 && is_legal(vtype)) {
            legal |= std::uint64_t{1} << vtype;
        }
    }
    return needs_rounding ? legal : legal | legal << kBadRounding;
}

// These need no vtype, since a compiler may spill or copy a register anywhere.
std::uint64_t whole_registers(const VectorInstruction& v) {
    const bool legal = !v.masked && v.fields <= 8 && std::has_single_bit(v.fields) &&
                       v.rd % v.fields == 0 && (v.operation != MoveWhole || v.rs2 % v.fields == 0);
    return legal ? kAlways : 0;
}

bool matches(const VectorEncoding& encoding, Word word, const VectorInstruction& v) {
    const Shape& shape = encoding.shape;
    return encoding.funct6 == bits(word, 31, 26) &&
           (encoding.forms >> bits(word, 14, 12) & 1) != 0 &&
           (shape.rules & (v.masked ? kNeverMasked : kAlwaysMasked)) == 0 &&
           (shape.vs2 != Operand::Nothing || v.rs2 == 0) &&
           (shape.vs1 != Operand::Nothing || v.rs1 == encoding.selector);
}

void decode_arithmetic(Word word, VectorInstruction& v) {
    using namespace encodings;
    const Word form = 1U << bits(word, 14, 12);
    if (form == kIi && bits(word, 31, 26) == 0x27) {
        v.operation = MoveWhole;
        v.fields = v.rs1 + 1;
        v.legal = whole_registers(v);
        return;
    }
    const VectorEncoding* found = std::find_if(
        std::begin(kAll), std::end(kAll), [&](const auto& one) { return matches(one, word, v); });
    if (found == std::end(kAll)) {
        return;
    }
    v.operation = found->operation;
    v.shape = found->shape;
    v.source = form == kFf ? Source::Float : form >= kIi ? Source::Integer : Source::Vector;
    if (form == kIi) {
        // Shifts use no more than five bits, so the sign means nothing to them.
        v.immediate = (v.shape.rules & kUnsignedImmediate) != 0 ? v.rs1 : sign_extend(v.rs1, 5);
        v.rs1 = 0;
    }
    const bool on_floats = (form & kFvf) != 0;
    v.legal = configurations(on_floats,
                             [&](Word vtype) { return arithmetic_is_legal(v, on_floats, vtype); });
}

void decode_transfer(Word word, VectorInstruction& v) {
    const Word size = bits(word, 14, 12);
    if ((size != 0 && size != 5 && size != 6) || bits(word, 28, 28) != 0) {
        return;
    }
    v.stores = bits(word, 6, 0) == kStoreFp;
    v.width = size % 4;
    v.fields = bits(word, 31, 29) + 1;

    if (const Word mode = bits(word, 27, 26); mode != 0) {
        v.operation = mode == 2 ? Strided : Indexed;
    } else if (v.rs2 == 0) {
        v.operation = v.fields == 1 ? UnitStride : Segments;
    } else if (v.rs2 == 0x10 && !v.stores) {
        v.operation = FaultOnlyFirst;
    } else if (v.rs2 == 0x08 && (!v.stores || v.width == 0)) {
        v.operation = WholeRegisters;
        v.legal = whole_registers(v);
        return;
    } else if (v.rs2 == 0x0b && !v.masked && v.width == 0 && v.fields == 1) {
        v.operation = MaskBytes;
        v.legal = configurations(false, [](Word) { return true; });
        return;
    } else {
        return;
    }
    v.legal = configurations(false, [&](Word vtype) { return transfer_is_legal(v, vtype); });
}

}  // namespace

std::optional<VectorInstruction> decode_vector(Word word) {
    VectorInstruction v{};
    v.masked = bits(word, 25, 25) == 0;
    v.rd = bits(word, 11, 7);
    v.rs1 = bits(word, 19, 15);
    v.rs2 = bits(word, 24, 20);
    switch (bits(word, 6, 0)) {
    case kOpV: decode_arithmetic(word, v); break;
    case kLoadFp:
    case kStoreFp: decode_transfer(word, v); break;
    default: break;
    }
    return v.legal != 0 ? std::optional(v) : std::nullopt;
}

}  // namespace npu::sim::riscv
