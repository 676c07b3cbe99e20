// SPDX-License-Identifier: MIT
// The operations of Zve32f: their encodings, and the kinds of their operands.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npu::sim::riscv {

// Code tells the families apart by their order here.
// clang-format off
enum class VectorOperation : std::uint8_t {
    // Element by element, on integers.
    Add, Sub, Rsub, Minu, Min, Maxu, Max, And, Or, Xor, Sll, Srl, Sra, Move, Merge, Id,
    Seq, Sne, Sltu, Slt, Sleu, Sle, Sgtu, Sgt,
    Mul, Mulh, Mulhu, Mulhsu, Macc, Nmsac, Madd, Nmsub,
    Saddu, Sadd, Ssubu, Ssub, Aaddu, Aadd, Asubu, Asub, Smul, Ssrl, Ssra,
    Waddu, Wadd, Wsubu, Wsub, WadduW, WaddW, WsubuW, WsubW,
    Wmulu, Wmulsu, Wmul, Wmaccu, Wmacc, Wmaccus, Wmaccsu,
    Nsrl, Nsra, Nclipu, Nclip, Zext2, Sext2, Zext4, Sext4,
    Adc, Sbc, Madc, Msbc, Divu, Div, Remu, Rem,
    // Element by element, on floats.
    Fadd, Fsub, Frsub, Fmul, Fdiv, Frdiv, Fsqrt,
    Fmacc, Fnmacc, Fmsac, Fnmsac, Fmadd, Fnmadd, Fmsub, Fnmsub, FcvtFXu, FcvtFX,
    FcvtXuF, FcvtXF, FncvtXuF, FncvtXF,
    FcvtRtzXuF, FcvtRtzXF, FncvtRtzXuF, FncvtRtzXF, FwcvtFXu, FwcvtFX,
    Fmin, Fmax, Fsgnj, Fsgnjn, Fsgnjx, Feq, Fne, Flt, Fle, Fgt, Fge,
    Fclass, Frec7, Frsqrt7,
    // Reductions.
    Redsum, Redand, Redor, Redxor, Redminu, Redmin, Redmaxu, Redmax, Wredsumu, Wredsum,
    Fredusum, Fredmin, Fredmax, Fredosum,
    // Masks.
    Mandn, Mand, Mor, Mxor, Morn, Mnand, Mnor, Mxnor, Cpop, First, Msbf, Msif, Msof, Iota,
    // Permutations.
    MoveToX, MoveToF, MoveToFirst, MoveWhole, Slideup, Slidedown, Slide1up, Slide1down,
    Gather, Gather16, Compress,
    // Loads and stores, by how they find addresses.
    UnitStride, WholeRegisters, MaskBytes, FaultOnlyFirst, Segments, Strided, Indexed,
};
// clang-format on

inline constexpr std::size_t kVectorOperations = static_cast<int>(VectorOperation::Indexed) + 1;

// What a field of an instruction names.
enum class Operand : std::uint8_t {
    Nothing,  // the field is zero, or a selector
    Scalar,   // a register of x or f
    Mask,
    First,  // element 0 of any one register
    // A group of registers, by the width of its elements against SEW.
    Quarter,
    Half,
    Same,
    Double,
    Sixteen,  // bits, whatever SEW is
};

// The log2 of the bytes of a group's elements. `sew` is in those terms too.
constexpr int width_of(Operand operand, int sew) {
    switch (operand) {
    case Operand::Quarter: return sew - 2;
    case Operand::Half: return sew - 1;
    case Operand::Double: return sew + 1;
    case Operand::Sixteen: return 1;
    default: return sew;
    }
}

enum Rule : std::uint8_t {
    kNeverMasked = 1,
    kAlwaysMasked = 2,
    kMaskIsData = 4,  // v0 holds an operand, and every element is active
    kDisjoint = 8,    // the destination overlaps no source
    kUnsignedImmediate = 16,
    kDoubleResult = 32,
};

struct Shape {
    Operand vd;
    Operand vs2;
    Operand vs1;  // in the forms that take no scalar in its place
    std::uint8_t rules = 0;
};

struct VectorEncoding {
    VectorOperation operation;
    std::uint8_t funct6;
    std::uint8_t forms;  // a bit for each value of funct3
    Shape shape;
    std::uint8_t selector = 0;  // in the field of vs1, if that names nothing
};

namespace encodings {

using enum VectorOperation;
using O = Operand;

inline constexpr std::uint8_t kIv = 1, kFv = 2, kMv = 4, kIi = 8, kIx = 16, kFf = 32, kMx = 64;
inline constexpr std::uint8_t kIvx = kIv | kIx, kIxi = kIx | kIi, kIvxi = kIvx | kIi;
inline constexpr std::uint8_t kMvx = kMv | kMx, kFvf = kFv | kFf;

inline constexpr Shape kBinary{O::Same, O::Same, O::Same};
inline constexpr Shape kUnary{O::Same, O::Same, O::Nothing};
inline constexpr Shape kCompare{O::Mask, O::Same, O::Same};
inline constexpr Shape kWiden{O::Double, O::Same, O::Same};
inline constexpr Shape kWide{O::Double, O::Double, O::Same};
inline constexpr Shape kNarrow{O::Same, O::Double, O::Same};
inline constexpr Shape kWidenOne{O::Double, O::Same, O::Nothing};
inline constexpr Shape kNarrowOne{O::Same, O::Double, O::Nothing};
inline constexpr Shape kFromHalf{O::Same, O::Half, O::Nothing};
inline constexpr Shape kFromQuarter{O::Same, O::Quarter, O::Nothing};
inline constexpr Shape kWithMask{O::Same, O::Same, O::Same, kAlwaysMasked | kMaskIsData};
inline constexpr Shape kCarryOut{O::Mask, O::Same, O::Same, kMaskIsData};
inline constexpr Shape kReduce{O::First, O::Same, O::First};
inline constexpr Shape kReduceWide{O::First, O::Same, O::First, kDoubleResult};
inline constexpr Shape kLogic{O::Mask, O::Mask, O::Mask, kNeverMasked};
inline constexpr Shape kCount{O::Scalar, O::Mask, O::Nothing};
inline constexpr Shape kScan{O::Mask, O::Mask, O::Nothing, kDisjoint};
inline constexpr Shape kToScalar{O::Scalar, O::First, O::Nothing, kNeverMasked};
inline constexpr Shape kPermute{O::Same, O::Same, O::Same, kDisjoint | kUnsignedImmediate};
inline constexpr Shape kSlideDown{O::Same, O::Same, O::Same, kUnsignedImmediate};

// All but vmv<n>r.v, loads and stores.
// clang-format off
inline constexpr VectorEncoding kAll[] = {
    {Add, 0x00, kIvxi, kBinary},     {Sub, 0x02, kIvx, kBinary},      {Rsub, 0x03, kIxi, kBinary},
    {Minu, 0x04, kIvx, kBinary},     {Min, 0x05, kIvx, kBinary},
    {Maxu, 0x06, kIvx, kBinary},     {Max, 0x07, kIvx, kBinary},
    {And, 0x09, kIvxi, kBinary},     {Or, 0x0a, kIvxi, kBinary},      {Xor, 0x0b, kIvxi, kBinary},
    {Sll, 0x25, kIvxi, kBinary},     {Srl, 0x28, kIvxi, kBinary},     {Sra, 0x29, kIvxi, kBinary},
    {Move, 0x17, kIvxi | kFf, {O::Same, O::Nothing, O::Same, kNeverMasked}},
    {Merge, 0x17, kIvxi | kFf, kWithMask},
    {Id, 0x14, kMv, {O::Same, O::Nothing, O::Nothing}, 0x11},
    {Seq, 0x18, kIvxi, kCompare},    {Sne, 0x19, kIvxi, kCompare},
    {Sltu, 0x1a, kIvx, kCompare},    {Slt, 0x1b, kIvx, kCompare},
    {Sleu, 0x1c, kIvxi, kCompare},   {Sle, 0x1d, kIvxi, kCompare},
    {Sgtu, 0x1e, kIxi, kCompare},    {Sgt, 0x1f, kIxi, kCompare},
    {Mulhu, 0x24, kMvx, kBinary},    {Mul, 0x25, kMvx, kBinary},
    {Mulhsu, 0x26, kMvx, kBinary},   {Mulh, 0x27, kMvx, kBinary},
    {Madd, 0x29, kMvx, kBinary},     {Nmsub, 0x2b, kMvx, kBinary},
    {Macc, 0x2d, kMvx, kBinary},     {Nmsac, 0x2f, kMvx, kBinary},
    {Saddu, 0x20, kIvxi, kBinary},   {Sadd, 0x21, kIvxi, kBinary},
    {Ssubu, 0x22, kIvx, kBinary},    {Ssub, 0x23, kIvx, kBinary},
    {Aaddu, 0x08, kMvx, kBinary},    {Aadd, 0x09, kMvx, kBinary},
    {Asubu, 0x0a, kMvx, kBinary},    {Asub, 0x0b, kMvx, kBinary},
    {Smul, 0x27, kIvx, kBinary},     {Ssrl, 0x2a, kIvxi, kBinary},    {Ssra, 0x2b, kIvxi, kBinary},
    {Waddu, 0x30, kMvx, kWiden},     {Wadd, 0x31, kMvx, kWiden},
    {Wsubu, 0x32, kMvx, kWiden},     {Wsub, 0x33, kMvx, kWiden},
    {WadduW, 0x34, kMvx, kWide},     {WaddW, 0x35, kMvx, kWide},
    {WsubuW, 0x36, kMvx, kWide},     {WsubW, 0x37, kMvx, kWide},
    {Wmulu, 0x38, kMvx, kWiden},     {Wmulsu, 0x3a, kMvx, kWiden},    {Wmul, 0x3b, kMvx, kWiden},
    {Wmaccu, 0x3c, kMvx, kWiden},    {Wmacc, 0x3d, kMvx, kWiden},
    {Wmaccus, 0x3e, kMx, kWiden},    {Wmaccsu, 0x3f, kMvx, kWiden},
    {Nsrl, 0x2c, kIvxi, kNarrow},    {Nsra, 0x2d, kIvxi, kNarrow},
    {Nclipu, 0x2e, kIvxi, kNarrow},  {Nclip, 0x2f, kIvxi, kNarrow},
    {Zext4, 0x12, kMv, kFromQuarter, 4},        {Sext4, 0x12, kMv, kFromQuarter, 5},
    {Zext2, 0x12, kMv, kFromHalf, 6},           {Sext2, 0x12, kMv, kFromHalf, 7},
    {Adc, 0x10, kIvxi, kWithMask},   {Madc, 0x11, kIvxi, kCarryOut},
    {Sbc, 0x12, kIvx, kWithMask},    {Msbc, 0x13, kIvx, kCarryOut},
    {Divu, 0x20, kMvx, kBinary},     {Div, 0x21, kMvx, kBinary},
    {Remu, 0x22, kMvx, kBinary},     {Rem, 0x23, kMvx, kBinary},

    {Fadd, 0x00, kFvf, kBinary},     {Fsub, 0x02, kFvf, kBinary},     {Frsub, 0x27, kFf, kBinary},
    {Fmul, 0x24, kFvf, kBinary},     {Fdiv, 0x20, kFvf, kBinary},     {Frdiv, 0x21, kFf, kBinary},
    {Fmadd, 0x28, kFvf, kBinary},    {Fnmadd, 0x29, kFvf, kBinary},
    {Fmsub, 0x2a, kFvf, kBinary},    {Fnmsub, 0x2b, kFvf, kBinary},
    {Fmacc, 0x2c, kFvf, kBinary},    {Fnmacc, 0x2d, kFvf, kBinary},
    {Fmsac, 0x2e, kFvf, kBinary},    {Fnmsac, 0x2f, kFvf, kBinary},
    {FcvtXuF, 0x12, kFv, kUnary, 0x00},         {FcvtXF, 0x12, kFv, kUnary, 0x01},
    {FcvtFXu, 0x12, kFv, kUnary, 0x02},         {FcvtFX, 0x12, kFv, kUnary, 0x03},
    {FcvtRtzXuF, 0x12, kFv, kUnary, 0x06},      {FcvtRtzXF, 0x12, kFv, kUnary, 0x07},
    {FwcvtFXu, 0x12, kFv, kWidenOne, 0x0a},     {FwcvtFX, 0x12, kFv, kWidenOne, 0x0b},
    {FncvtXuF, 0x12, kFv, kNarrowOne, 0x10},    {FncvtXF, 0x12, kFv, kNarrowOne, 0x11},
    {FncvtRtzXuF, 0x12, kFv, kNarrowOne, 0x16}, {FncvtRtzXF, 0x12, kFv, kNarrowOne, 0x17},
    {Fsqrt, 0x13, kFv, kUnary, 0x00},           {Frsqrt7, 0x13, kFv, kUnary, 0x04},
    {Frec7, 0x13, kFv, kUnary, 0x05},           {Fclass, 0x13, kFv, kUnary, 0x10},
    {Fmin, 0x04, kFvf, kBinary},     {Fmax, 0x06, kFvf, kBinary},
    {Fsgnj, 0x08, kFvf, kBinary},    {Fsgnjn, 0x09, kFvf, kBinary},   {Fsgnjx, 0x0a, kFvf, kBinary},
    {Feq, 0x18, kFvf, kCompare},     {Fle, 0x19, kFvf, kCompare},     {Flt, 0x1b, kFvf, kCompare},
    {Fne, 0x1c, kFvf, kCompare},     {Fgt, 0x1d, kFf, kCompare},      {Fge, 0x1f, kFf, kCompare},

    {Redsum, 0x00, kMv, kReduce},    {Redand, 0x01, kMv, kReduce},
    {Redor, 0x02, kMv, kReduce},     {Redxor, 0x03, kMv, kReduce},
    {Redminu, 0x04, kMv, kReduce},   {Redmin, 0x05, kMv, kReduce},
    {Redmaxu, 0x06, kMv, kReduce},   {Redmax, 0x07, kMv, kReduce},
    {Wredsumu, 0x30, kIv, kReduceWide},         {Wredsum, 0x31, kIv, kReduceWide},
    {Fredusum, 0x01, kFv, kReduce},  {Fredosum, 0x03, kFv, kReduce},
    {Fredmin, 0x05, kFv, kReduce},   {Fredmax, 0x07, kFv, kReduce},

    {Mandn, 0x18, kMv, kLogic},      {Mand, 0x19, kMv, kLogic},       {Mor, 0x1a, kMv, kLogic},
    {Mxor, 0x1b, kMv, kLogic},       {Morn, 0x1c, kMv, kLogic},       {Mnand, 0x1d, kMv, kLogic},
    {Mnor, 0x1e, kMv, kLogic},       {Mxnor, 0x1f, kMv, kLogic},
    {Cpop, 0x10, kMv, kCount, 0x10}, {First, 0x10, kMv, kCount, 0x11},
    {Msbf, 0x14, kMv, kScan, 1},     {Msof, 0x14, kMv, kScan, 2},     {Msif, 0x14, kMv, kScan, 3},
    {Iota, 0x14, kMv, {O::Same, O::Mask, O::Nothing, kDisjoint}, 0x10},

    {MoveToX, 0x10, kMv, kToScalar}, {MoveToF, 0x10, kFv, kToScalar},
    {MoveToFirst, 0x10, kMx | kFf, {O::First, O::Nothing, O::Same, kNeverMasked}},
    {Slideup, 0x0e, kIxi, kPermute},            {Slidedown, 0x0f, kIxi, kSlideDown},
    {Slide1up, 0x0e, kMx | kFf, kPermute},      {Slide1down, 0x0f, kMx | kFf, kSlideDown},
    {Gather, 0x0c, kIvxi, kPermute},
    {Gather16, 0x0e, kIv, {O::Same, O::Same, O::Sixteen, kDisjoint}},
    {Compress, 0x17, kMv, {O::Same, O::Same, O::Mask, kDisjoint | kNeverMasked}},
};
// clang-format on

}  // namespace encodings

constexpr Shape shape_of(VectorOperation operation) {
    for (const VectorEncoding& encoding : encodings::kAll) {
        if (encoding.operation == operation) {
            return encoding.shape;
        }
    }
    return {};
}

}  // namespace npu::sim::riscv
