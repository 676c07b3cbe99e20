// SPDX-License-Identifier: MIT
#pragma once

#include "umd/import/mapping.hpp"

namespace npu::umd {

// The values and the indices that the operator `top_k` gives for the first input, encoded as
// `results` says. If `k` is known only at run time, they are those of a sort, and it is their
// count.
Values map_top_k(OperatorMapping& m, const Value& k, std::size_t axis, bool smallest,
                 const std::vector<Encoding>& results = {});

}  // namespace npu::umd
