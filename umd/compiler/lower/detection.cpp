// SPDX-License-Identifier: MIT
#include "umd/compiler/lower/detection.hpp"

#include <cmath>

#include "umd/compiler/lower/vector_math.hpp"
#include "umd/graph/operators/detection.hpp"

namespace npu::umd {
namespace {

// Finding these reads every score, which would take an emulated CPU longer than the model.
View best_scores(Lowering& l) {
    const View all = l.in(1);
    const std::int64_t classes = DetectionSettings::from(l.attributes()).classes;
    const VectorMath math(l, compute_type_for(all.type));
    View scores = all.sliced(2, all.shape[2] - classes, classes);
    if (is_float(all.type)) {
        scores = math(NPU_FN_MAX, {scores, -HUGE_VALF});  // so that a NaN hides no other score
    }
    View best = l.temporary(all.type, {1, all.shape[1], 1}, Buffer::Kind::ForHost);
    if (all.shape[1] != 0) {
        math.into(best, NPU_FN_MOVE, {math.reduce_rows(NPU_REDUCE_MAX, scores)},
                  plain_result(all.type));
    }
    return best;
}

}  // namespace

HostCall lower_detection(Lowering& l) {
    HostCall call{&l.node};
    for (std::size_t i = 0; i < l.node.inputs.size(); ++i) {
        call.inputs.push_back(
            l.temporary(l.input(i).type, l.input(i).shape, Buffer::Kind::ForHost));
        l.copy(l.in(i), call.inputs.back());
    }
    call.inputs.push_back(best_scores(l));
    for (std::size_t i = 0; i < l.node.outputs.size(); ++i) {
        const Tensor& output = l.output(i);
        call.outputs.push_back(output.role == TensorRole::Output
                                   ? l.out(i)
                                   : l.temporary(output.type, output.shape, Buffer::Kind::ForHost));
    }
    return call;
}

}  // namespace npu::umd
