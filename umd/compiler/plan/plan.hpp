// SPDX-License-Identifier: MIT
// The form between graph and stream. A kernel is one command as it would be on a device with no
// limits: its operands are whole views of any size and rank, and need not be in SRAM.
#pragma once

#include <hw/commands.h>

#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "umd/compiler/plan/view.hpp"
#include "umd/graph/graph.hpp"
#include "umd/graph/kernel/library.hpp"
#include "umd/graph/shapes.hpp"

namespace npu::umd {

// The device's code for a type.
constexpr std::uint8_t device_type(DataType type) {
    static_assert(static_cast<int>(DataType::Bool) == NPU_TYPE_BOOL &&
                  static_cast<int>(DataType::Int64) == NPU_TYPE_I64 &&
                  static_cast<int>(DataType::Float32) == NPU_TYPE_F32);
    return static_cast<std::uint8_t>(type);
}

// A result stage that stores a value as it is; an integer too wide for the type wraps.
npu_result plain_result(DataType type);

struct Buffer {
    enum class Kind {
        Constant,
        Input,
        Output,
        State,
        Temporary,  // in SRAM or in the scratch region, as the allocator sees fit
        Variable,   // a temporary that is written more than once
    };

    Kind kind;
    std::int64_t size;
    SharedBytes data;  // of a constant

    // Set for a bound tensor from the start, and for the others by the allocator.
    std::uint32_t region = 0;
    std::int64_t offset = 0;
};

// What a kernel does, and what its inputs are. Unless noted, all views have the output's shape.
namespace kernel {

// (source)
struct Copy {};

struct Fill {
    std::uint64_t pattern;
};

// The table has stride 0 along the dimensions that the indices vary in.
// Gather: (table, indices). Scatter: (updates, indices), and the output is the table.
struct Indexed {
    bool scatter;
    std::int64_t rows;
    std::int64_t row_stride;
    bool adds = false;  // a scatter's updates to the rows, in place of replacing them
};

// (operands...), whose blocks and types are left to fill in. The steps number their values as a
// CHAIN's do. With `sums`, the output has an extent of 1 in the last dimension.
struct Elementwise {
    DataType compute_type;
    std::vector<npu_operand> operands;
    std::vector<std::int64_t> constants;
    std::vector<npu_chain_step> steps;
    npu_result result;
    bool sums = false;
};

// Of all the operands together, along the dimension that is summed.
inline constexpr std::int64_t kMaxSummedBytes = 40 << 10;

// (indices, a table of at most 256 entries)
struct Lookup {
    std::int32_t first;
};

// (source). The output has extent 1 along the reduced axes, and holds the compute type or an index.
// An index is found along at most kMaxIndexedBytes of the source.
struct Reduce {
    npu_reduction reduction;
    DataType compute_type;
    std::int32_t zero_point;
    std::optional<float> start = {};  // of each fold of floats, before its first element
};
inline constexpr std::int64_t kMaxIndexedBytes = 32 << 10;

// Constant weights of a MatMul of floats that are the bytes [N, K * bits / 8] of signed codes, or
// if they are uint8, of codes plus 2^(bits - 1). The scales are then [1 or 2, blocks, N], with the
// offsets second.
struct Codes {
    // The sum can be cut at its multiples.
    std::int64_t granule() const { return std::lcm(block, 8 / bits); }

    std::int64_t bits;  // 4 or 8
    std::int64_t block;
};

// What the MAC kernels share. Their inputs are (input, weights, bias?, scales?), the last two with
// an element for each output channel. The scales are those of the result stage, or with F32
// accumulators those of integer weights. The results may go on through a chain, as its first
// operand. Its others then follow as further inputs.
struct Mac {
    DataType accumulator;
    std::int32_t input_zero_point;
    std::int32_t weights_zero_point;
    npu_result result;
    std::optional<Elementwise> chain;
    std::optional<Codes> codes = {};
};

enum MacInput : std::size_t { kInput, kWeights, kBias, kScales, kFirstChained };

// NHWC pictures and OHWI weights. Padding may be negative, and only `pad_before` counts.
struct Conv {
    Mac mac;
    Window window;
};

// NHWC pictures and HWO weights, with a depth multiplier of at most kMaxDepthMultiplier.
struct Depthwise {
    Mac mac;
    Window window;
};
inline constexpr std::int64_t kMaxDepthMultiplier = 256;

// Input [..., M, K], weights [..., N, K] and output [..., M, N].
struct MatMul {
    Mac mac;
};

// Float32 input [..., M, K], bytes [..., panels, bytes] that have rows, float32 output [..., M, N].
struct BlockMatMul {
    npu_block_format format;
};

// (NHWC picture), with a window of at most kMaxPoolTaps.
struct Pool {
    npu_pool_kind kind;
    Window window;
    npu_result result;
};

// (NHWC picture, row taps, column taps). The taps are constants, and never run backwards.
struct Resize {
    npu_resize_mode mode;
};

// (the inputs and then the outputs of a function on the kernel cores, in the shapes that it sees).
// It has no other output, so nothing moves across it. An empty operand is absent.
struct Launch {
    const CoreKernel* function;
    Extents extents;
    std::vector<std::uint32_t> values;  // for each parameter: its bits, unless they vary by tile
};

// A place in the list of kernels. This and a branch have no output.
struct Label {
    std::uint32_t number;
};

// (one bool or int64?). Goes to the label if the value, or without one 0, is below the limit.
struct Branch {
    Label target;
    std::uint32_t limit = 1;
};

}  // namespace kernel

struct Kernel {
    using Operation = std::variant<kernel::Copy, kernel::Fill, kernel::Indexed, kernel::Elementwise,
                                   kernel::Lookup, kernel::Reduce, kernel::Conv, kernel::Depthwise,
                                   kernel::MatMul, kernel::BlockMatMul, kernel::Pool,
                                   kernel::Resize, kernel::Launch, kernel::Label, kernel::Branch>;

    Operation operation;
    std::vector<View> inputs;  // none shares the output's buffer
    View output;               // not empty
    std::uint32_t layer;
};

// Its output, or a launch's. Some may be absent.
std::span<const View> written_by(const Kernel& kernel);

// Null unless the kernel is one of the MAC kernels that have it.
const kernel::Mac* mac_of(const Kernel& kernel);
kernel::Mac* mac_of(Kernel& kernel);

struct Plan {
    std::vector<Buffer> buffers;
    std::vector<Kernel> kernels;
    std::vector<View> outputs;                    // of the graph
    std::map<std::uint32_t, std::string> checks;  // each layer's Layer::check
    std::uint32_t labels = 0;

    BufferId add_buffer(Buffer buffer);
    // The first and the last kernel of each loop, inner loops before those around them.
    std::vector<std::pair<std::size_t, std::size_t>> loops() const;
    const Buffer& buffer(const View& view) const { return buffers[view.buffer]; }
    Buffer& buffer(const View& view) { return buffers[view.buffer]; }
};

// A line for each kernel, with the places of its operands once they are allocated.
std::string to_string(const Plan& plan);

}  // namespace npu::umd
