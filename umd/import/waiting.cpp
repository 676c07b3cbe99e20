// SPDX-License-Identifier: MIT
// The part of the support check for operators that must wait for an input's size or value. No one
// program can hold them together with what they read, but a later job can, once that is known.
#include <algorithm>

#include "umd/graph/elements.hpp"
#include "umd/graph/shapes.hpp"
#include "umd/import/translator.hpp"

namespace npu::umd {
namespace {

// Twice the greatest rank, for a padding.
constexpr std::int64_t kMostValues = 2 * kMaxRank;
constexpr int kMostTries = 200;
// Searching for other shapes is slow, so only the first failures get that.
constexpr int kMostSearches = 2;

// Lists that suit sizes, axes, a shape, bounds, a padding or the parts of a split.
std::vector<Integers> plausible_lists(std::int64_t count, const Shape& data) {
    const auto size = static_cast<std::size_t>(count);
    std::vector<Integers> lists{Integers(size, 1), Integers(size, 0), sequence(count)};
    const auto add_starting_with = [&](std::int64_t first, std::int64_t others) {
        std::fill_n(lists.emplace_back(size, others).begin(), std::min<std::size_t>(size, 1),
                    first);
    };
    add_starting_with(-1, 1);
    lists.emplace_back(size, 64);
    for (const std::int64_t extent : data) {
        add_starting_with(extent, 0);
    }
    Integers ones;
    for (std::size_t d = 0; d < data.size() && ones.size() < size; ++d) {
        ones.insert(ones.end(), data[d] == 1 ? 1 : 0, static_cast<std::int64_t>(d));
    }
    for (const Integers& list : {data, ones}) {
        if (list.size() == size) {
            lists.push_back(list);
        }
    }
    return lists;
}

Value constant_like(const Value& x, const Integers& list) {
    const SharedBytes data =
        is_float(x.type()) ? pack_reals(x.type(), std::vector<float>(list.begin(), list.end()))
                           : pack_integers(x.type(), list);
    return x.builder().constant(x.type(), x.shape(), data);
}

Value unknown_like(const Value& x) {
    return x.builder().add_tensor(
        {{"", TensorRole::Intermediate, x.type(), x.shape(), {}, x.quantization()}});
}

}  // namespace

struct Translator::Search {
    const SourceOperator& op;
    SourceIndices open;
    SourceIndices values = {};  // the inputs that have stand-ins for theirs
    int tries = 0;
    int searches = 0;
};

// Gives stand-ins to the inputs whose values the mapping asks for, one after another.
bool Translator::fits_some_values(Search& search) {
    const std::optional<Error> error = attempt([&] { map(search.op); });
    if (!error || ++search.tries > kMostTries) {
        return !error;
    }
    const auto is_wanted = [&](SourceIndex index) {
        return index != kNoTensor && tensors_.has_value(index) &&
               std::ranges::count(search.values, index) == 0 &&
               std::string_view(error->what())
                       .find(fmt::format("'{}' is known only at run time",
                                         source_.tensors[index].name)) != std::string_view::npos;
    };
    const auto wanted = std::ranges::find_if(search.op.inputs, is_wanted);
    if (wanted == search.op.inputs.end()) {
        SourceIndices open = search.open;
        std::erase_if(open,
                      [&](SourceIndex i) { return std::ranges::count(search.values, i) != 0; });
        return error->kind() != ErrorKind::Unsupported && !open.empty() &&
               ++search.searches <= kMostSearches && fits_other_shapes(search.op, open);
    }
    const Value own = tensors_.value_of(*wanted);
    if (own.rank() > 1 || own.count() > kMostValues) {
        return false;
    }
    const SourceIndex first = search.op.inputs[0];
    const Shape data = first != kNoTensor && tensors_.has_value(first)
                           ? tensors_.value_of(first).shape()
                           : Shape();
    search.values.push_back(*wanted);
    const bool has_fitted =
        std::ranges::any_of(plausible_lists(own.count(), data), [&](const Integers& list) {
            tensors_.rebind(*wanted, constant_like(own, list));
            return search.tries <= kMostTries && fits_some_values(search);
        });
    tensors_.rebind(*wanted, own);
    search.values.resize(search.values.size() - (has_fitted ? 0 : 1));
    return has_fitted;
}

std::string Translator::awaited_by(const SourceOperator& op, const SourceIndices& open,
                                   std::string_view refusal) {
    const bool is_counted = refusal.find(kCountedInput) != std::string_view::npos;
    if (!source_.dialect->describes_exactly || !source_.dialect->mappers.contains(op.kind) ||
        (!is_counted && refusal.find("known only at run time") == std::string_view::npos)) {
        return "";
    }
    Search search{op, open};
    std::vector<std::string> awaited;
    std::map<SourceIndex, Value> counted;
    for (const SourceIndex index : op.inputs) {
        if (index != kNoTensor && tensors_.has_value(index) &&
            tensors_.counts.of(tensors_.value_of(index))) {
            counted[index] = tensors_.rebind(index, unknown_like(tensors_.value_of(index)));
            search.open.push_back(index);
            awaited.push_back(fmt::format("the size of '{}'", source_.tensors[index].name));
        }
    }
    const bool has_fitted = fits_some_values(search);
    for (const auto& [index, value] : counted) {
        tensors_.rebind(index, value);
    }
    if (!has_fitted) {
        return "";
    }
    for (const SourceIndex index : search.values) {
        awaited.push_back(fmt::format("the value of '{}'", source_.tensors[index].name));
    }
    // The source knows more of such results than a stand-in does, and none of them is a constant.
    for (const SourceIndex index : search.values.empty() ? SourceIndices() : op.outputs) {
        if (index != kNoTensor && tensors_.has_value(index)) {
            const Value own = tensors_.rebind(index, {});
            if (!source_.tensors[index].shape || !declare(index, TensorRole::Intermediate)) {
                tensors_.rebind(index, unknown_like(own));
            }
        }
    }
    return fmt::format("{}", fmt::join(awaited, " and "));
}

}  // namespace npu::umd
