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

// The indices, their scores and their number.
Values suppress(const Mapping& m, std::int64_t size) {
    const Values kept = m.builder.add(
        "non_max_suppression",
        {reshaped(m.in(0), concatenated({1}, m.shape(0))), along(m.in(1), 2, 3), m.in(3), m.in(4)},
        {{"max_boxes", size}, {"inclusive_iou", 1}});
    const Value indices = reshaped(kept[0], {kept[0].count()});
    const Value count = reshaped(kept[1], {});
    const Value is_kept = apply("less", {m.builder.integers(sequence(indices.count())), count});
    const Value scores = gathered(m.in(1), 0, indices);
    return {indices, select(is_kept, scores, scores.scalar(0)), count};
}

// Zeros fill up the lists.
Map suppression(bool gives_scores) {
    return [=](Mapping& m) {
        expect(m.in(0).rank() == 2 && m.in(1).rank() == 1, "its boxes or scores are no list");
        refuse_if(!is_float(m.in(0).type()) || !is_float(m.in(1).type()), "quantized inputs");
        const std::int64_t size = m.value(2);
        const bool is_soft =
            gives_scores && !(m.in(5).is_known() && m.in(5).reals() == std::vector<float>{0});
        const Values kept = is_soft ? m.builder.add("soft_suppression",
                                                    {m.in(0), m.in(1), m.in(3), m.in(4), m.in(5)},
                                                    {{"max_boxes", size}})
                                    : suppress(m, size);
        const Integers rest{0, size - kept[0].count()};
        Values results{padded(cast(kept[0], DataType::Int32), rest)};
        if (gives_scores) {
            results.push_back(padded(kept[1], rest));
        }
        results.push_back(cast(kept[2], DataType::Int32));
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
