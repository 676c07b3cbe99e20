// SPDX-License-Identifier: MIT
#include "umd/import/control.hpp"

namespace npu::umd {

Value condition_of(const Value& x) {
    expect(x.type() == DataType::Bool && x.count() == 1, "its condition is {}{}, not one bool",
           name_of(x.type()), to_string(x.shape()));
    return reshaped(x, {});
}

bool is_always(const Value& condition, bool value) {
    return condition.is_known() && (condition.integers()[0] != 0) == value;
}

Values choose_side(Tensors& tensors, const Value& condition, const Side& if_true,
                   const Side& if_false) {
    std::optional<Error> misfit;
    const auto attempt = [&](const Side& side) -> std::optional<Values> {
        const Builder::Mark start = tensors.builder.mark();
        try {
            return side();
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::Unsupported || misfit) {
                throw;
            }
            tensors.undo(start);
            misfit = error;
            fail_run(tensors.builder, error.what());
            return {};
        }
    };
    if (!condition.is_known()) {
        return branch(
            condition, [&] { return attempt(if_true); }, [&] { return attempt(if_false); });
    }
    const bool holds = is_always(condition, true);
    // The real extents may lead the other way.
    if (tensors.has_guessed()) {
        attempt(holds ? if_false : if_true);
    }
    return holds ? if_true() : if_false();
}

Values roll_or_unroll(Tensors& tensors, const std::function<Values()>& rolled,
                      const std::function<std::optional<Values>()>& unrolled) {
    const Builder::Mark start = tensors.builder.mark();
    try {
        return rolled();
    } catch (const Error&) {
        tensors.undo(start);
        // With stand-ins, the number of passes is not the real one.
        if (std::optional<Values> results = tensors.has_guessed() ? std::nullopt : unrolled()) {
            return *results;
        }
        throw;
    }
}

}  // namespace npu::umd
