// SPDX-License-Identifier: MIT
#include "umd/import/top_k.hpp"

namespace npu::umd {

Values map_top_k(OperatorMapping& m, const Value& k, std::size_t axis, bool smallest,
                 const std::vector<Encoding>& results) {
    expect(k.count() == 1 && !is_float(k.type()), "its k is not one integer");
    const std::int64_t extent = m.shape()[axis];
    Values best = m.builder.add("top_k", {m.in()},
                                {{"axis", static_cast<std::int64_t>(axis)},
                                 {"k", k.is_known() ? k.integers()[0] : extent},
                                 {"smallest", smallest}},
                                results);
    if (k.is_known()) {
        return best;
    }
    const Value wanted = reshaped(cast(k, DataType::Int64), {});
    const Value fits = apply("logical_and", {apply("less_equal", {wanted.whole(0), wanted}),
                                             apply("less_equal", {wanted, wanted.whole(extent)})});
    const Count count{axis, apply("require", {wanted, fits},
                                  {{"message", fmt::format("k is not from 0 to {}", extent)}})};
    return {m.tensors.counts.with(best[0], count), m.tensors.counts.with(best[1], count)};
}

}  // namespace npu::umd
