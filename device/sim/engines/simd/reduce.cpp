// SPDX-License-Identifier: MIT
// REDUCE. Floats must be folded in order, so the lanes hold different outputs where they can.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "device/sim/engines/simd/blocks.hpp"
#include "device/sim/engines/simd/engines.hpp"
#include "device/sim/engines/simd/transpose.hpp"
#include "device/sim/engines/spec.hpp"

HWY_BEFORE_NAMESPACE();
namespace npu::sim::NPU_TARGET {
namespace {

// Whether to read a chunk of outputs' elements at a time, and not a chunk of one output's.
bool goes_across_outputs(const ReducedAxes& axes) {
    constexpr std::uint32_t kShortFold = 8;
    int inner = NPU_DIMS - 1;
    while (inner > 0 && axes.kept[inner] == 1 && axes.folded[inner] == 1) {
        --inner;
    }
    return count_of(axes.kept) >= 8 &&
           (axes.kept[inner] != 1 || count_of(axes.folded) < kShortFold);
}

template <unsigned Reduction, typename V>
HWY_INLINE V fold_vector(V so_far, V next) {
    if constexpr (Reduction == NPU_REDUCE_SUM) {
        return hn::Add(so_far, next);
    } else if constexpr (Reduction == NPU_REDUCE_PRODUCT) {
        return hn::Mul(so_far, next);
    } else if constexpr (Reduction == NPU_REDUCE_MIN || Reduction == NPU_REDUCE_ARG_MIN) {
        return lesser(next, so_far);
    } else {
        return greater(next, so_far);
    }
}

// The least or the greatest of at least a vector of elements. Their order matters only if that is
// a zero, whose sign is the first one's.
template <unsigned Reduction, typename T>
T extreme_of(T so_far, const std::byte* elements, std::size_t count) {
    if (std::isnan(so_far)) {
        return so_far;
    }
    const auto take = [&](auto held, std::size_t i) {
        return fold_vector<Reduction>(held, load(kOf<T>, elements + i * sizeof(T)));
    };
    // Two folds, so that neither waits for its last step.
    auto best = take(all(so_far), 0);
    auto other = take(all(so_far), count - kVectorLanes);
    for (std::size_t i = kVectorLanes; i + kVectorLanes < count; i += 2 * kVectorLanes) {
        best = take(best, i);
        other = take(other, std::min(i + kVectorLanes, count - kVectorLanes));
    }
    best = fold_vector<Reduction>(best, other);
    const T found =
        Reduction == NPU_REDUCE_MIN ? hn::ReduceMin(kOf<T>, best) : hn::ReduceMax(kOf<T>, best);
    if (found != 0) {
        return found;
    }
    while (so_far != 0) {
        so_far = read<T>(std::exchange(elements, elements + sizeof(T)));
    }
    return so_far;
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
        const std::uint64_t grain = std::max(
            kTaskElements / length_,
            across_ ? std::clamp<std::uint32_t>(round_up(outputs_ / workers.threads(), kLanes),
                                                8 * kLanes, kChunk)
                    : kRows);
        workers.split(outputs_, grain, [&](std::uint32_t begin, std::uint32_t end) {
            for (; begin < end; begin += kChunk) {
                reduce({begin, std::min(end - begin, kChunk)});
            }
        });
    }

private:
    static constexpr bool kFloats = std::is_floating_point_v<T>;
    static constexpr bool kByIndex = Reduction >= NPU_REDUCE_ARG_MIN;

    static constexpr bool kFindsValue = Reduction == NPU_REDUCE_MIN || Reduction == NPU_REDUCE_MAX;
    static constexpr std::uint32_t kRows = kVectorLanes;  // that fold_rows takes at once

    struct Folds {
        ChunkLanes so_far;
        ChunkLanes best_index;
    };

    void reduce(Chunk outputs) const {
        Folds folds;
        std::fill_n(folds.best_index.begin(), outputs.groups(), spread(0));
        if (resumes_) {
            earlier_reader_.read(outputs, folds.so_far);
        } else {
            folds.so_far[outputs.groups() - 1] = spread(0);
        }
        if (across_) {
            fold_across(outputs, folds);
        } else if (outputs.count == 1 || (kFindsValue && length_ >= 4 * kLanes)) {
            for (std::uint32_t row = 0; row < outputs.count; ++row) {
                fold_along(outputs.begin, row, folds);
            }
        } else {
            fold_rows(outputs, folds);
        }
        writer_.write(outputs, kByIndex ? folds.best_index : folds.so_far);
    }

    void fold_across(Chunk outputs, Folds& folds) const {
        const std::size_t lanes = outputs.groups() * kLanes;
        ChunkLanes values;
        // If these are all the outputs, the elements of several indices follow each other.
        const std::uint32_t together =
            outputs.count == outputs_ && outputs_ % kLanes == 0 ? kChunk / outputs_ : 1;
        const std::byte* found = nullptr;
        for (std::uint32_t index = 0, left = 0; index < length_;
             ++index, --left, found += outputs.count * sizeof(T)) {
            if (left == 0) {
                left = std::min(together, length_ - index);
                found =
                    reader_.find({index * outputs_ + outputs.begin, left * outputs.count}, values);
            }
            const std::byte* __restrict elements = found;
            if (index == 0 && !resumes_) {
                for (std::size_t i = 0; i < lanes; ++i) {
                    set_lane(folds.so_far.data(), i,
                             fold_start(Reduction, read<T>(elements + i * sizeof(T))));
                }
            }
            for (std::size_t i = 0; i < lanes; ++i) {
                const T so_far = lane<T>(folds.so_far.data(), i);
                const T next = read<T>(elements + i * sizeof(T));
                if constexpr (kByIndex) {
                    const auto best = lane<std::uint32_t>(folds.best_index.data(), i);
                    set_lane(folds.best_index.data(), i,
                             replaces(Reduction, so_far, next) ? index : best);
                }
                set_lane(folds.so_far.data(), i, fold(Reduction, so_far, next));
            }
        }
    }

    // Reads each output's elements as a row, and transposes as many as a vector has lanes.
    void fold_rows(Chunk outputs, Folds& folds) const {
        std::array<ChunkLanes, kRows + 1> values;  // the last columns are loaded beyond their end
        const auto* rows = reinterpret_cast<const std::byte*>(values.data());
        const std::uint32_t in_a_chunk = kChunk / length_ / kRows * kRows;
        for (std::uint32_t row = 0; row < outputs.count; row += kRows) {
            const std::uint32_t first = (outputs.begin + row) * length_;
            const std::uint32_t left = outputs.count - row;
            if (in_a_chunk != 0) {
                if (row % in_a_chunk == 0) {
                    reader_.read({first, std::min(left, in_a_chunk) * length_}, values[0]);
                }
                const std::size_t pitch = length_ * sizeof(T);
                fold_columns(rows + row % in_a_chunk * pitch, pitch, {0, length_}, folds, row);
                continue;
            }
            for (std::uint32_t done = 0; done < length_; done += kChunk) {
                const std::uint32_t count = std::min(length_ - done, kChunk);
                for (std::uint32_t i = 0; i < std::min(left, kRows); ++i) {
                    reader_.read({first + i * length_ + done, count}, values[i]);
                }
                fold_columns(rows, sizeof(ChunkLanes), {done, count}, folds, row);
            }
        }
    }

    void fold_columns(const std::byte* rows, std::size_t pitch, Chunk part, Folds& folds,
                      std::uint32_t row) const {
        Ints& held = folds.so_far[row / kLanes].part[row / kRows % kParts];
        Ints& held_index = folds.best_index[row / kLanes].part[row / kRows % kParts];
        auto so_far = as<T>(held);
        Ints best = held_index;
        for (std::uint32_t done = 0; done < part.count; done += 4) {
            Ints columns[4];
            load_columns(kOf<std::int32_t>, rows + done * sizeof(T), pitch, columns);
            if (part.begin + done == 0 && !resumes_) {
                so_far = Reduction <= NPU_REDUCE_PRODUCT ? all(fold_start<T>(Reduction, 0))
                                                         : as<T>(columns[0]);
            }
            for (std::uint32_t i = 0; i < 4 && done + i < part.count; ++i) {
                const auto next = as<T>(columns[i]);
                if constexpr (kByIndex) {
                    const auto replaced = Reduction == NPU_REDUCE_ARG_MIN ? hn::Lt(next, so_far)
                                                                          : hn::Gt(next, so_far);
                    best =
                        hn::IfThenElse(hn::RebindMask(kOf<std::int32_t>, replaced),
                                       all(static_cast<std::int32_t>(part.begin + done + i)), best);
                }
                so_far = fold_vector<Reduction>(so_far, next);
            }
        }
        held = as<std::int32_t>(so_far);
        held_index = best;
    }

    void fold_along(std::uint32_t first, std::uint32_t row, Folds& folds) const {
        ChunkLanes values;
        T so_far = 0;
        std::uint32_t best = 0;
        for (std::uint32_t done = 0; done < length_; done += kChunk) {
            const std::uint32_t count = std::min(length_ - done, kChunk);
            const std::byte* elements =
                reader_.find({(first + row) * length_ + done, count}, values);
            if (done == 0) {
                so_far = resumes_ ? lane<T>(folds.so_far.data(), row)
                                  : fold_start(Reduction, read<T>(elements));
            }
            if (kFindsValue && count >= kVectorLanes) {
                so_far = extreme_of<Reduction>(so_far, elements, count);
                continue;
            }
            for (std::size_t i = 0; i < count; ++i) {
                const T next = read<T>(elements + i * sizeof(T));
                if (kByIndex && replaces(Reduction, so_far, next)) {
                    best = done + i;
                }
                so_far = fold(Reduction, so_far, next);
            }
        }
        set_lane(folds.so_far.data(), row, so_far);
        set_lane(folds.best_index.data(), row, best);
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
    default: return run_wide(command, sram, workers);
    }
}

}  // namespace npu::sim::NPU_TARGET
HWY_AFTER_NAMESPACE();
