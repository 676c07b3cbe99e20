// SPDX-License-Identifier: MIT
// The losses of a classifier, which a model has when it is exported with its labels.
#include "umd/import/onnx/mapping.hpp"

namespace npu::umd::onnx {
namespace {

Value total_of(const Value& x) {
    return x.count() == 0 ? x.scalar(0)
                          : reshaped(reduced("sum", x, sequence(std::ssize(x.shape()))), {});
}

// Of the logarithms of the probabilities [N, C, ...], in fp32.
Value loss_of(const Mapping& m, const Value& logarithms) {
    const std::string reduction = m.text("reduction", "mean");
    expect(is_among(reduction, "none sum mean"), "it has the unknown reduction '{}'", reduction);
    const Value labels = m.in(1);
    Shape shape = logarithms.shape();
    const std::int64_t classes = shape[1];
    shape.erase(shape.begin() + 1);
    expect(labels.shape() == shape && !is_float(labels.type()),
           "its labels are {}{} in place of integers {}", name_of(labels.type()), labels.shape(),
           shape);

    Value is_ignored;
    if (m.has("ignore_index")) {
        const Value wide = cast(labels, DataType::Int64);
        is_ignored = compare("equal", wide, wide.whole(m.attribute<std::int64_t>("ignore_index")));
    }
    const auto counted = [&](const Value& x) {
        return is_ignored ? select(is_ignored, x.scalar(0), x) : x;
    };
    const Value picks =
        apply("wrap_indices", {counted(labels), reshaped(m.builder.integers({classes}), {})});
    const Value picked = apply(
        "gather_elements", {logarithms, reshaped(picks, unsqueezed(shape, {1}))}, {{"axis", 1}});
    Value losses = apply("neg", {reshaped(picked, shape)});
    Value weights = broadcast(losses.scalar(1), shape);
    if (m.has_input(2)) {
        expect(m.shape(2) == Shape{classes}, "it has weights {} for {} classes", m.shape(2),
               classes);
        weights = gathered(widened(m.in(2)), 0, picks);
        losses = losses * weights;
    }
    losses = counted(losses);
    losses = reduction == "none" ? losses : total_of(losses);
    return cast(reduction == "mean" ? losses / total_of(counted(weights)) : losses, m.in().type());
}

Value scores_of(const Mapping& m) {
    expect(m.in().rank() >= 2 && m.shape()[1] > 0, "its input {} has no classes", m.shape());
    return widened(m.in());
}

Value cross_entropy(Mapping& m) {
    const Value scores = scores_of(m);
    const Value shifted = scores - reduced("reduce_max", scores, {1});
    const Value logarithms = shifted - logarithm(reduced("sum", apply("exp", {shifted}), {1}));
    return m.give({loss_of(m, logarithms), cast(logarithms, m.in().type())});
}

}  // namespace

Mappers loss_mappers() {
    return {
        {"NegativeLogLikelihoodLoss", [](Mapping& m) { return loss_of(m, scores_of(m)); },
         "ignore_index reduction"},
        {"SoftmaxCrossEntropyLoss", cross_entropy, "ignore_index reduction"},
    };
}

}  // namespace npu::umd::onnx
