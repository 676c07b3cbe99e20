// SPDX-License-Identifier: MIT
// Operators that choose elements by their values.
#include "umd/import/tflite/mapping.hpp"
#include "umd/import/top_k.hpp"

namespace npu::umd::tflite {
namespace {

Value map_top_k_v2(Mapping& m) {
    return m.give(map_top_k(m, m.in(1), resolve_axis(-1, m.in().rank()), false,
                            {m.output(0).encoding(), m.output(1).encoding()}));
}

// Gives the indices, if asked their scores, and their number. Zeros fill up the lists.
Map suppression(bool gives_scores) {
    return [=](Mapping& m) {
        refuse_if(gives_scores && m.known(5).reals() != std::vector<float>{0}, "soft suppression");
        expect(m.in(0).rank() == 2 && m.in(1).rank() == 1, "its boxes or scores are no list");
        const std::int64_t size = m.value(2);
        const Values kept = m.builder.add("non_max_suppression",
                                          {reshaped(m.in(0), concatenated({1}, m.shape(0))),
                                           along(m.in(1), 2, 3), m.in(3), m.in(4)},
                                          {{"max_boxes", size}, {"inclusive_iou", 1}});
        const std::int64_t most = kept[0].count();
        const Value indices = reshaped(kept[0], {most});
        const Value count = reshaped(kept[1], {});
        Values results{padded(cast(indices, DataType::Int32), {0, size - most})};
        if (gives_scores) {
            const Value is_kept = apply("less", {m.builder.integers(sequence(most)), count});
            const Value scores = gathered(m.in(1), 0, indices);
            results.push_back(padded(select(is_kept, scores, scores.scalar(0)), {0, size - most}));
        }
        results.push_back(cast(count, DataType::Int32));
        return m.give(results);
    };
}

}  // namespace

Mappers selection_mappers() {
    return {
        {"NON_MAX_SUPPRESSION_V4", suppression(false)},
        {"NON_MAX_SUPPRESSION_V5", suppression(true)},
        {"TOPK_V2", map_top_k_v2},
    };
}

}  // namespace npu::umd::tflite
