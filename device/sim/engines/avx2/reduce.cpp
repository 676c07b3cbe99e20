// SPDX-License-Identifier: MIT
// REDUCE. Floats must be folded in order, so the lanes hold different outputs where they can.
#include <algorithm>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/blocks.hpp"
#include "device/sim/engines/functions.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
namespace {

// The input with its dimensions reordered: first those in which `outer` is not 1, then the rest.
struct Reordered {
    Reordered(const npu_cmd_reduce& command, const Extents& outer) : operand(command.input) {
        int next = 0;
        for (const bool first : {true, false}) {
            for (int d = 0; d < NPU_DIMS; ++d) {
                if ((outer[d] != 1) == first) {
                    extents[next] = command.extent[d];
                    operand.block.stride[next++] = command.input.block.stride[d];
                }
            }
        }
    }

    npu_operand operand;
    Extents extents;
};

// Whether to read a chunk of outputs' elements at a time, and not a chunk of one output's.
bool goes_across_outputs(const ReducedAxes& axes) {
    constexpr std::uint32_t kShortFold = 32;
    int inner = NPU_DIMS - 1;
    while (inner > 0 && axes.kept[inner] == 1 && axes.folded[inner] == 1) {
        --inner;
    }
    return count_of(axes.kept) >= 8 &&
           (axes.kept[inner] != 1 || count_of(axes.folded) < kShortFold);
}

template <typename T, unsigned Reduction>
class Reducer {
public:
    Reducer(const npu_cmd_reduce& command, Sram sram)
        : axes_(command),
          outputs_(count_of(axes_.kept)),
          length_(count_of(axes_.folded)),
          across_(goes_across_outputs(axes_)),
          resumes_(command.resume != 0),
          input_(command, across_ ? axes_.folded : axes_.kept),
          earlier_{.block = command.output, .type = command.compute_type},
          reader_(sram, input_.operand, input_.extents, kFloats),
          earlier_reader_(sram, earlier_, axes_.kept, kFloats),
          writer_(sram, command.output, axes_.kept, command.result, kFloats && !kByIndex) {}

    void run(Workers& workers) const {
        const std::uint64_t grain = std::max(kTaskElements / length_, across_ ? 8 * kLanes : 1);
        workers.split(outputs_, grain, [&](std::uint32_t begin, std::uint32_t end) {
            for (; begin < end; begin += kChunk) {
                reduce({begin, std::min(end - begin, kChunk)});
            }
        });
    }

private:
    static constexpr bool kFloats = std::is_floating_point_v<T>;
    static constexpr bool kByIndex = Reduction >= NPU_REDUCE_ARG_MIN;

    struct Folds {
        ChunkLanes so_far;
        ChunkLanes best_index;
    };

    void reduce(Chunk outputs) const {
        Folds folds;
        std::fill_n(folds.best_index.begin(), outputs.groups(), Lanes{});
        if (resumes_) {
            earlier_reader_.read(outputs, folds.so_far);
        } else {
            folds.so_far[outputs.groups() - 1] = {};
        }
        if (across_) {
            fold_across(outputs, folds);
        } else {
            for (std::uint32_t i = 0; i < outputs.count; ++i) {
                fold_along(outputs.begin + i, folds, i);
            }
        }
        writer_.write(outputs, kByIndex ? folds.best_index : folds.so_far);
    }

    void fold_across(Chunk outputs, Folds& folds) const {
        const std::size_t lanes = outputs.groups() * kLanes;
        ChunkLanes values;
        for (std::uint32_t index = 0; index < length_; ++index) {
            reader_.read({index * outputs_ + outputs.begin, outputs.count}, values);
            if (index == 0 && !resumes_) {
                for (std::size_t i = 0; i < lanes; ++i) {
                    set_lane(folds.so_far.data(), i,
                             fold_start(Reduction, lane<T>(values.data(), i)));
                }
            }
            for (std::size_t i = 0; i < lanes; ++i) {
                const T so_far = lane<T>(folds.so_far.data(), i);
                const T next = lane<T>(values.data(), i);
                if constexpr (kByIndex) {
                    const auto best = lane<std::uint32_t>(folds.best_index.data(), i);
                    set_lane(folds.best_index.data(), i,
                             replaces(Reduction, so_far, next) ? index : best);
                }
                set_lane(folds.so_far.data(), i, fold(Reduction, so_far, next));
            }
        }
    }

    void fold_along(std::uint32_t output, Folds& folds, std::size_t slot) const {
        ChunkLanes values;
        T so_far = 0;
        std::uint32_t best = 0;
        for (std::uint32_t done = 0; done < length_; done += kChunk) {
            const std::uint32_t count = std::min(length_ - done, kChunk);
            reader_.read({output * length_ + done, count}, values);
            if (done == 0) {
                so_far = resumes_ ? lane<T>(folds.so_far.data(), slot)
                                  : fold_start(Reduction, lane<T>(values.data(), 0));
            }
            for (std::size_t i = 0; i < count; ++i) {
                const T next = lane<T>(values.data(), i);
                if (kByIndex && replaces(Reduction, so_far, next)) {
                    best = done + i;
                }
                so_far = fold(Reduction, so_far, next);
            }
        }
        set_lane(folds.so_far.data(), slot, so_far);
        set_lane(folds.best_index.data(), slot, best);
    }

    ReducedAxes axes_;
    std::uint32_t outputs_;
    std::uint32_t length_;  // of one fold
    bool across_;
    bool resumes_;
    Reordered input_;
    npu_operand earlier_;  // the output, as what a fold resumes from
    OperandReader reader_;
    OperandReader earlier_reader_;
    BlockWriter writer_;
};

template <typename T>
void reduce(const npu_cmd_reduce& command, Sram sram, Workers& workers) {
    switch (command.reduction) {
    case NPU_REDUCE_SUM: return Reducer<T, NPU_REDUCE_SUM>(command, sram).run(workers);
    case NPU_REDUCE_PRODUCT: return Reducer<T, NPU_REDUCE_PRODUCT>(command, sram).run(workers);
    case NPU_REDUCE_MIN: return Reducer<T, NPU_REDUCE_MIN>(command, sram).run(workers);
    case NPU_REDUCE_MAX: return Reducer<T, NPU_REDUCE_MAX>(command, sram).run(workers);
    case NPU_REDUCE_ARG_MIN: return Reducer<T, NPU_REDUCE_ARG_MIN>(command, sram).run(workers);
    default: return Reducer<T, NPU_REDUCE_ARG_MAX>(command, sram).run(workers);
    }
}

}  // namespace

bool run(const npu_cmd_reduce& command, Sram sram, Workers& workers) {
    switch (command.compute_type) {
    case NPU_TYPE_I32: reduce<std::int32_t>(command, sram, workers); return true;
    case NPU_TYPE_F32: reduce<float>(command, sram, workers); return true;
    default: return false;
    }
}

}  // namespace npu::sim::avx2
NPU_AVX2_END
