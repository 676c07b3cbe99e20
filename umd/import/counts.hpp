// SPDX-License-Identifier: MIT
// Values whose extent along an axis depends on the data. Such a value has the shape of its bound,
// and only the first elements along that axis count.
#pragma once

#include <map>

#include "umd/graph/builder.hpp"

namespace npu::umd {

struct Count {
    std::size_t axis;
    Value extent;  // one int64
};

class Counts {
public:
    // Gives `x`, which nothing else may stand for.
    Value with(const Value& x, const Count& count);
    // Null if its shape is its own.
    const Count* of(const Value& x) const;
    void forget_from(TensorId first) { counts_.erase(counts_.lower_bound(first), counts_.end()); }

    // Counts the result of a node that reads such values. Throws Unsupported if the elements that
    // do not count could affect those that do.
    void follow(const Call& call);

    // With zeros in place of the elements that do not count.
    Value cleaned(const Value& x);
    // With the elements that count at its start, as they lie in a tensor of the true shape.
    Value packed(const Value& x) const;

private:
    std::map<TensorId, Count> counts_;
};

// The words of every refusal that is due to a count.
inline constexpr std::string_view kCountedInput = "an input whose size depends on the data";

}  // namespace npu::umd
