// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/clauses.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

namespace npu::umd {
namespace {

using Role = KernelOperand::Role;

KernelDimension parse_dimension(TokenReader& tokens) {
    if (tokens.at("...")) {
        tokens.unexpected("a name before it, as in 'n...'");
    }
    KernelDimension dimension{Expression::parse(tokens)};
    dimension.spreads = tokens.accept("...");
    if (dimension.spreads && dimension.extent.name() == nullptr) {
        misdeclared("its shapes have '{}...', but only a name can be spread, as in 'n...'",
                    dimension.extent.text());
    }
    return dimension;
}

KernelOperand parse_operand(TokenReader& tokens, Role role) {
    KernelOperand operand{
        tokens.take_name(fmt::format("the name of {}, as in '{}'",
                                     role == Role::Scratch ? "an array" : "an operand",
                                     role == Role::Scratch ? "scratch t[n]" : "x[n] -> y[n]")),
        role};
    tokens.require("[", fmt::format("'[', as in '{0}[n]', or '{0}[]' for a scalar", operand.name));
    if (!tokens.accept("]")) {
        do {
            operand.dimensions.push_back(parse_dimension(tokens));
        } while (tokens.accept(","));
        tokens.require("]", "',' or ']'");
    }
    if (std::ranges::count(operand.dimensions, true, &KernelDimension::spreads) > 1) {
        misdeclared(
            "'{}' has more than one '...', so a shape could fit it in several ways: spread "
            "only one name",
            to_string(operand));
    }
    if (operand.dimensions.size() > kMaxRank) {
        misdeclared("'{}' has {} dimensions, but may have at most {}", operand.name,
                    operand.dimensions.size(), kMaxRank);
    }
    return operand;
}

void parse_operands(TokenReader& tokens, Role role, std::vector<KernelOperand>& operands) {
    do {
        KernelOperand operand = parse_operand(tokens, role);
        if (std::ranges::count(operands, operand.name, &KernelOperand::name) > 0) {
            misdeclared(
                "its shapes have the operand '{}' twice: each input, output and scratch "
                "needs a parameter of its own",
                operand.name);
        }
        operands.push_back(std::move(operand));
    } while (tokens.accept(","));
}

bool has_inputs(const KernelClauses& clauses) {
    return std::ranges::count(clauses.operands, Role::Input, &KernelOperand::role) > 0;
}

void parse_signature(TokenReader& tokens, KernelClauses& clauses) {
    if (has_inputs(clauses)) {
        misdeclared(
            "its shapes start a second list of operands at '{}': write them all in one, "
            "as in 'a[n], b[n] -> y[n], z[n]'",
            tokens.peek().text);
    }
    if (tokens.at("->")) {
        tokens.unexpected("at least one input before it, as in 'x[n] -> y[n]'");
    }
    parse_operands(tokens, Role::Input, clauses.operands);
    tokens.require("->", "',' or '->' and the outputs, as in 'x[n] -> y[n]'");
    parse_operands(tokens, Role::Output, clauses.operands);
}

void parse_cuts(TokenReader& tokens, std::vector<KernelCut>& cuts) {
    do {
        KernelCut cut{tokens.take_name("the name of an axis, as in 'cut n' or 'cut n by 32'")};
        if (tokens.accept("by")) {
            cut.granule = tokens.take_integer("an integer, as in 'cut n by 32'");
        }
        if (cut.granule < 1 || cut.granule > kMaxKernelExtent) {
            misdeclared("it cuts '{}' by {}, but a granule is from 1 to {}", cut.axis, cut.granule,
                        kMaxKernelExtent);
        }
        if (std::ranges::count(cuts, cut.axis, &KernelCut::axis) > 0) {
            misdeclared("it cuts '{}' twice", cut.axis);
        }
        cuts.push_back(std::move(cut));
    } while (tokens.accept(","));
}

double parse_real(TokenReader& tokens, std::string_view name, std::string_view wanted) {
    std::string_view digits = tokens.peek().text;
    if (digits.ends_with('f') || digits.ends_with('F')) {
        digits.remove_suffix(1);
    }
    const char* const end = digits.data() + digits.size();
    float narrow = 0;
    const auto [stop, error] = std::from_chars(digits.data(), end, narrow);
    if (stop != end) {
        tokens.unexpected(wanted);
    }
    if (error != std::errc()) {
        misdeclared("the default '{}' of '{}' is out of a float's range", tokens.peek().text, name);
    }
    // The double is what prints as the user wrote it.
    double value = 0;
    std::from_chars(digits.data(), end, value);
    tokens.take();
    return value;
}

AttributeValue parse_value(TokenReader& tokens, std::string_view name) {
    constexpr std::string_view kWanted = "a number such as 3, -0.5 or 1e-5f, or inf, true or false";
    if (tokens.at("true") || tokens.at("false")) {
        return std::int64_t{tokens.take() == "true"};
    }
    const int sign = tokens.accept("-") ? -1 : 1;
    if (tokens.accept("inf")) {
        return sign * std::numeric_limits<double>::infinity();
    }
    const std::string_view number = tokens.peek().text;
    if (tokens.at(Token::Kind::Number) && number.find_first_of("xX") == std::string_view::npos &&
        number.find_first_of(".eEfF") != std::string_view::npos) {
        return sign * parse_real(tokens, name, kWanted);
    }
    return sign * tokens.take_integer(kWanted);
}

void parse_default(TokenReader& tokens, std::vector<KernelClauses::Default>& defaults) {
    const std::string name = tokens.take_name("the name of an attribute");
    if (std::ranges::count(defaults, name, &KernelClauses::Default::name) > 0) {
        misdeclared("its shapes give '{}' two defaults", name);
    }
    tokens.take();
    const std::size_t start = tokens.position();
    AttributeValue value = parse_value(tokens, name);
    defaults.push_back({name, std::move(value), tokens.text_since(start)});
}

// No word is reserved: what follows a clause's first word tells whether that is the user's name.
void parse_clause(TokenReader& tokens, KernelClauses& clauses) {
    const std::string_view second = tokens.peek(1).text;
    if (second == "[" || tokens.at("->")) {
        parse_signature(tokens, clauses);
    } else if (second == "=") {
        parse_default(tokens, clauses.defaults);
    } else if (tokens.accept("scratch")) {
        parse_operands(tokens, Role::Scratch, clauses.operands);
    } else if (tokens.accept("cut")) {
        parse_cuts(tokens, clauses.cuts);
    } else if (tokens.accept("all")) {
        tokens.require("cores", "'all cores'");
        if (std::exchange(clauses.uses_all_cores, true)) {
            misdeclared("its shapes say 'all cores' twice");
        }
    } else if (tokens.accept("budget")) {
        if (clauses.budget) {
            misdeclared("its shapes have a 'budget' twice");
        }
        clauses.budget = Expression::parse(tokens);
    } else {
        tokens.unexpected(
            "a clause such as 'x[n] -> y[n]', 'scratch t[n]', 'cut n', "
            "'alpha = 0.1', 'all cores' or 'budget 100 * n'");
    }
}

}  // namespace

KernelClauses KernelClauses::parse(TokenReader& tokens) {
    KernelClauses clauses;
    while (!tokens.at(Token::Kind::End)) {
        parse_clause(tokens, clauses);
        if (!tokens.at(Token::Kind::End)) {
            tokens.require(";", "';' before the next clause");
        }
    }
    if (!has_inputs(clauses)) {
        misdeclared("its shapes name no inputs and outputs: write them as in 'x[n] -> y[n]'");
    }
    std::ranges::stable_sort(clauses.operands, {}, &KernelOperand::role);
    return clauses;
}

std::string_view name_of(KernelOperand::Role role) {
    return role == Role::Input ? "input" : role == Role::Output ? "output" : "scratch";
}

std::string to_string(const KernelOperand& operand) {
    std::string text;
    for (const KernelDimension& dimension : operand.dimensions) {
        text += fmt::format("{}{}{}", text.empty() ? "" : ", ", dimension.extent.text(),
                            dimension.spreads ? "..." : "");
    }
    return fmt::format("{}[{}]", operand.name, text);
}

}  // namespace npu::umd
