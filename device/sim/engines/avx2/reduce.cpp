// SPDX-License-Identifier: MIT
// REDUCE. Floats must be folded in order, so the lanes hold different outputs where they can.
#include <algorithm>
#include <array>
#include <bit>

#include "device/sim/engines/avx2/avx2.hpp"
#include "device/sim/engines/avx2/blocks.hpp"
#include "device/sim/engines/avx2/transpose.hpp"
#include "device/sim/engines/functions.hpp"

NPU_AVX2_BEGIN
namespace npu::sim::avx2 {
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

// Takes element `index` into each of eight folds.
template <bool Floats, unsigned Reduction>
[[gnu::always_inline]] inline void fold_vector(__m256i& so_far, __m256i& best_index, __m256i next,
                                               std::uint32_t index) {
    const __m256 a = as_floats(so_far);
    const __m256 b = as_floats(next);
    __m256i replaced{};
    if constexpr (Reduction == NPU_REDUCE_SUM) {
        so_far = Floats ? as_bits(a + b) : _mm256_add_epi32(so_far, next);
    } else if constexpr (Reduction == NPU_REDUCE_PRODUCT) {
        so_far = Floats ? as_bits(a * b) : _mm256_mullo_epi32(so_far, next);
    } else if constexpr (Reduction == NPU_REDUCE_MIN || Reduction == NPU_REDUCE_ARG_MIN) {
        replaced =
            Floats ? as_bits(_mm256_cmp_ps(b, a, _CMP_LT_OQ)) : _mm256_cmpgt_epi32(so_far, next);
        so_far = Floats ? as_bits(_mm256_min_ps(b, a)) : _mm256_min_epi32(next, so_far);
    } else {
        replaced =
            Floats ? as_bits(_mm256_cmp_ps(b, a, _CMP_GT_OQ)) : _mm256_cmpgt_epi32(next, so_far);
        so_far = Floats ? as_bits(_mm256_max_ps(b, a)) : _mm256_max_epi32(next, so_far);
    }
    if constexpr (Reduction >= NPU_REDUCE_ARG_MIN) {
        best_index = _mm256_blendv_epi8(best_index, _mm256_set1_epi32(index), replaced);
    }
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
        const std::uint64_t grain = std::max(kTaskElements / length_, across_ ? 8 * kLanes : kRows);
        workers.split(outputs_, grain, [&](std::uint32_t begin, std::uint32_t end) {
            for (; begin < end; begin += kChunk) {
                reduce({begin, std::min(end - begin, kChunk)});
            }
        });
    }

private:
    static constexpr bool kFloats = std::is_floating_point_v<T>;
    static constexpr bool kByIndex = Reduction >= NPU_REDUCE_ARG_MIN;

    static constexpr std::uint32_t kRows = kLanes / 2;  // that fold_rows takes at once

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
        } else if (outputs.count == 1) {
            fold_along(outputs.begin, folds);
        } else {
            fold_rows(outputs, folds);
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

    // Reads each output's elements as a row, and transposes eight rows at a time.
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
        __m256i& held = folds.so_far[row / kLanes].half[row / kRows % 2];
        __m256i& held_index = folds.best_index[row / kLanes].half[row / kRows % 2];
        __m256i so_far = held;
        __m256i best = held_index;
        for (std::uint32_t done = 0; done < part.count; done += 4) {
            __m256i columns[4];
            load_columns(rows + done * sizeof(T), pitch, columns);
            if (part.begin + done == 0 && !resumes_) {
                const auto start = std::bit_cast<std::int32_t>(fold_start<T>(Reduction, 0));
                so_far = Reduction <= NPU_REDUCE_PRODUCT ? _mm256_set1_epi32(start) : columns[0];
            }
            for (std::uint32_t i = 0; i < 4; ++i) {
                if (done + i < part.count) {
                    fold_vector<kFloats, Reduction>(so_far, best, columns[i],
                                                    part.begin + done + i);
                }
            }
        }
        held = so_far;
        held_index = best;
    }

    void fold_along(std::uint32_t output, Folds& folds) const {
        ChunkLanes values;
        T so_far = 0;
        std::uint32_t best = 0;
        for (std::uint32_t done = 0; done < length_; done += kChunk) {
            const std::uint32_t count = std::min(length_ - done, kChunk);
            reader_.read({output * length_ + done, count}, values);
            if (done == 0) {
                so_far = resumes_ ? lane<T>(folds.so_far.data(), 0)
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
        set_lane(folds.so_far.data(), 0, so_far);
        set_lane(folds.best_index.data(), 0, best);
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

}  // namespace npu::sim::avx2
NPU_AVX2_END
