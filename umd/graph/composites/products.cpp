// SPDX-License-Identifier: MIT
// Einstein's sums, as a chain of matrix products.
#include <map>

#include "umd/graph/builder.hpp"
#include "umd/graph/operators/common.hpp"

namespace npu::umd {

namespace {

constexpr std::size_t kMaxOperands = 64;
constexpr std::string_view kEllipsis = "...";

// A letter for each axis. Those that an ellipsis stands for get 1, 2, ..., from the right.
using Labels = std::string;
using Extents = std::map<char, std::int64_t>;

struct Term {
    Value value;
    Labels labels;
};

bool has(const Labels& labels, char label) {
    return labels.find(label) != Labels::npos;
}

template <typename Test>
Labels those(Labels labels, Test test) {
    std::erase_if(labels, [&](char label) { return !test(label); });
    return labels;
}

bool is_letter(char label) {
    return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
}

// `rank_of_ellipsis` is told how many letters there are.
template <typename Rank>
Labels labels_of(Labels text, Rank rank_of_ellipsis) {
    const std::size_t at = text.find(kEllipsis);
    if (at != Labels::npos) {
        text.erase(at, kEllipsis.size());
    }
    expect(std::ranges::all_of(text, is_letter), "its equation has more than letters in a term");
    for (std::size_t i = 1, rank = at != Labels::npos ? rank_of_ellipsis(text.size()) : 0;
         i <= rank; ++i) {
        text.insert(at, 1, static_cast<char>(i));
    }
    return text;
}

std::vector<Term> terms_of(const Values& operands, std::string_view left) {
    expect(std::ranges::count(left, ',') + 1 == std::ssize(operands),
           "its equation has {} terms for {} operands", std::ranges::count(left, ',') + 1,
           operands.size());
    std::vector<Term> terms;
    for (const Value& x : operands) {
        expect(bool{x}, "an operand is missing");
        const std::string_view text = left.substr(0, left.find(','));
        left.remove_prefix(std::min(left.size(), text.size() + 1));
        const Labels labels = labels_of(Labels(text), [&](std::size_t letters) {
            return x.rank() - std::min(letters, x.rank());
        });
        expect(labels.size() == x.rank(), "the term '{}' does not fit the shape {}", text,
               to_string(x.shape()));
        terms.push_back({x, labels});
    }
    return terms;
}

// An extent of 1 broadcasts, but not along a diagonal.
Extents extents_of(const std::vector<Term>& terms) {
    Extents extents;
    for (const auto& [x, labels] : terms) {
        for (std::size_t d = 0; d < labels.size(); ++d) {
            const std::int64_t own = x.shape()[d];
            std::int64_t& extent = extents.try_emplace(labels[d], own).first->second;
            expect((own == extent || own == 1 || extent == 1) &&
                       own == x.shape()[labels.find(labels[d])],
                   "the shape {} does not fit the equation and the other operands",
                   to_string(x.shape()));
            extent = own != 1 ? own : extent;
        }
    }
    return extents;
}

// Without an arrow: the ellipsis, and then in order the letters that come once.
Labels result_of(const std::string& equation, const Extents& extents) {
    const auto hidden = static_cast<std::size_t>(
        std::ranges::count_if(extents, [](const auto& each) { return !is_letter(each.first); }));
    Labels text(kEllipsis);
    if (const std::size_t arrow = equation.find("->"); arrow != std::string::npos) {
        text = equation.substr(arrow + 2);
    } else {
        for (const auto& [label, extent] : extents) {
            text.append(is_letter(label) && std::ranges::count(equation, label) == 1 ? 1 : 0,
                        label);
        }
    }
    Labels labels = labels_of(text, [&](std::size_t) { return hidden; });
    for (const char label : labels) {
        expect(extents.contains(label) && std::ranges::count(labels, label) == 1,
               "its result has the letter '{}' twice, or from no operand", label);
    }
    return labels;
}

Shape shape_of(const Labels& labels, const Extents& extents) {
    Shape shape;
    for (const char label : labels) {
        shape.push_back(extents.at(label));
    }
    return shape;
}

// `order` has the term's labels, and maybe others.
Value arranged(const Term& term, const Labels& order) {
    Integers axes;
    for (const char label : those(order, [&](char each) { return has(term.labels, each); })) {
        axes.push_back(static_cast<std::int64_t>(term.labels.find(label)));
    }
    return transposed(term.value, axes);
}

// Without the axes of extent 1, and with one diagonal for the axes of each label.
Term simplified(const Term& term, const Extents& extents) {
    Labels labels;
    Shape shape;
    for (std::size_t d = 0; d < term.labels.size(); ++d) {
        if (term.value.shape()[d] != 1) {
            labels += term.labels[d];
            shape.push_back(term.value.shape()[d]);
        }
    }
    Value x = reshaped(term.value, shape);
    for (std::size_t d = 0; d < labels.size();) {
        const char label = labels[d];
        const std::size_t twin = labels.find(label, d + 1);
        if (twin == Labels::npos) {
            ++d;
            continue;
        }
        Integers axes = sequence(std::ssize(labels));
        std::rotate(axes.begin() + static_cast<std::ptrdiff_t>(d) + 1,
                    axes.begin() + static_cast<std::ptrdiff_t>(twin),
                    axes.begin() + static_cast<std::ptrdiff_t>(twin) + 1);
        labels.erase(twin, 1);
        const std::int64_t n = extents.at(label);
        Shape square = shape_of(labels, extents);
        square[d] = n * n;
        x = sliced(reshaped(transposed(x, axes), square), d, 0, n, n + 1);
    }
    return {x, labels};
}

Term summed(const Term& term, const Labels& needed, const Extents& extents) {
    Integers axes;
    for (std::size_t d = 0; d < term.labels.size(); ++d) {
        if (!has(needed, term.labels[d])) {
            axes.push_back(static_cast<std::int64_t>(d));
        }
    }
    const Labels kept = those(term.labels, [&](char label) { return has(needed, label); });
    return {reshaped(reduced("sum", term.value, axes), shape_of(kept, extents)), kept};
}

// Each label that is not `needed` is in both.
Term multiplied(const Term& a, const Term& b, const Labels& needed, const Extents& extents) {
    const Labels common = those(a.labels, [&](char label) { return has(b.labels, label); });
    const Labels batch = those(common, [&](char label) { return has(needed, label); });
    const Labels depth = those(common, [&](char label) { return !has(needed, label); });
    const Labels rows = those(a.labels, [&](char label) { return !has(common, label); });
    const Labels columns = those(b.labels, [&](char label) { return !has(common, label); });
    const auto matrices = [&](const Term& term, const Labels& down, const Labels& across) {
        Shape shape{element_count(shape_of(down, extents)),
                    element_count(shape_of(across, extents))};
        if (!batch.empty()) {
            shape.insert(shape.begin(), element_count(shape_of(batch, extents)));
        }
        return reshaped(arranged(term, batch + down + across), shape);
    };
    const Value left = matrices(a, rows, depth);
    const Value right = matrices(b, depth, columns);
    const Labels labels = batch + rows + columns;
    return {reshaped(depth.empty() ? left * right : apply("matmul", {left, right}),
                     shape_of(labels, extents)),
            labels};
}

Labels needed_by(const std::vector<Term>& terms, Labels result, std::size_t except) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
        result += i != except ? terms[i].labels : "";
    }
    return result;
}

// The term whose product with `so_far` is the smallest.
std::size_t cheapest(const Term& so_far, const std::vector<Term>& terms, const Labels& result,
                     const Extents& extents) {
    std::vector<double> sizes;
    for (std::size_t i = 0; i < terms.size(); ++i) {
        const Labels needed = needed_by(terms, result, i);
        double& size = sizes.emplace_back(1);
        for (const auto& [label, extent] : extents) {
            if (has(needed, label) && (has(so_far.labels, label) || has(terms[i].labels, label))) {
                size *= static_cast<double>(extent);
            }
        }
    }
    return std::ranges::min_element(sizes) - sizes.begin();
}

Values einsum(const Call& c, const Encoding& result) {
    std::string equation(c.attributes().text("equation"));
    std::erase(equation, ' ');
    std::vector<Term> terms = terms_of(c.builder.inputs_of(c.node),
                                       std::string_view(equation).substr(0, equation.find("->")));
    const Extents extents = extents_of(terms);
    const Labels labels = result_of(equation, extents);
    const Shape shape = shape_of(labels, extents);
    for (Term& term : terms) {
        const Tensor& x = term.value.tensor();
        expect(
            is_real(x) ? is_real(c.in().tensor()) : is_plain_integer(x) && x.type == c.in().type(),
            "its operands are neither all floats nor of one integer type");
        term.value = is_real(x) ? widened(term.value) : term.value;
    }
    if (std::ranges::any_of(terms, [](const Term& term) { return term.value.count() == 0; })) {
        return {broadcast(cast(c.in().scalar(0), result.type), shape)};
    }
    for (Term& term : terms) {
        term = simplified(term, extents);
    }
    for (std::size_t i = 0; i < terms.size(); ++i) {
        terms[i] = summed(terms[i], needed_by(terms, labels, i), extents);
    }

    Term product = terms.front();
    terms.erase(terms.begin());
    while (!terms.empty()) {
        const std::size_t next = cheapest(product, terms, labels, extents);
        product = multiplied(product, terms[next], needed_by(terms, labels, next), extents);
        terms.erase(terms.begin() + static_cast<std::ptrdiff_t>(next));
    }
    return {cast(reshaped(arranged(product, labels), shape), result.type)};
}

}  // namespace

Operators composite_products() {
    return {
        composite(
            "einsum",
            "The sum of products that an `equation` such as `...ij,jk->...ik` describes, as in "
            "NumPy. A letter that a term repeats takes a diagonal, and an extent of 1 "
            "broadcasts.",
            {1, kMaxOperands}, {{"equation", Text}}, einsum),
    };
}

}  // namespace npu::umd
