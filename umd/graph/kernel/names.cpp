// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/names.hpp"

#include <hw/commands.h>

#include <algorithm>
#include <array>
#include <set>

namespace npu::umd {
namespace {

using Role = KernelOperand::Role;
using Kind = KernelParameter::Kind;
using Names = std::set<std::string, std::less<>>;

template <typename Range, typename Member>
auto find_named(Range& range, std::string_view name, Member member) {
    const auto found = std::ranges::find(range, name, member);
    return found == range.end() ? nullptr : &*found;
}

class Resolver {
public:
    Resolver(KernelDeclaration& kernel, const std::vector<KernelClauses::Default>& defaults)
        : kernel_(kernel), defaults_(defaults) {}

    void run(const std::vector<CParameter>& parameters) {
        for (const KernelOperand& operand : kernel_.operands) {
            if (operand.role == Role::Input) {
                collect_axes(operand);
            }
        }
        for (const CParameter& parameter : parameters) {
            add(parameter);
        }
        for (const KernelClauses::Default& given : defaults_) {
            set_default(given);
        }
        for (const KernelOperand& operand : kernel_.operands) {
            check_dimensions(operand);
        }
        if (kernel_.budget) {
            check_names(*kernel_.budget, "its budget");
        }
        for (const KernelCut& cut : kernel_.cuts) {
            check_name(cut.axis, fmt::format("'cut {}'", cut.axis));
        }
    }

private:
    const KernelOperand* operand_named(std::string_view name) const {
        return find_named(kernel_.operands, name, &KernelOperand::name);
    }

    bool is_axis(std::string_view name) const {
        return axes_.contains(name) || find_named(kernel_.cuts, name, &KernelCut::axis) != nullptr;
    }

    // A name with a default is an attribute, so the input is checked against it.
    void collect_axes(const KernelOperand& input) {
        for (const KernelDimension& dimension : input.dimensions) {
            const std::string* name = dimension.extent.name();
            if (name == nullptr || operand_named(*name) != nullptr) {
                continue;
            }
            if (dimension.spreads) {
                spread_.insert(*name);
            }
            if (dimension.spreads ||
                find_named(defaults_, *name, &KernelClauses::Default::name) == nullptr) {
                axes_.insert(*name);
            }
        }
    }

    KernelParameter classify(const CParameter& scalar) const {
        static constexpr std::array<std::pair<std::string_view, Kind>, 5> kSuffixes{{
            {"_start", Kind::Start},
            {"_total", Kind::Total},
            {"_scale", Kind::Scale},
            {"_zero_point", Kind::ZeroPoint},
            {"_type", Kind::Type},
        }};
        if (is_axis(scalar.name)) {
            return {Kind::Extent, scalar.name, scalar.is_real()};
        }
        for (const auto& [suffix, kind] : kSuffixes) {
            if (!scalar.name.ends_with(suffix)) {
                continue;
            }
            const std::string stem = scalar.name.substr(0, scalar.name.size() - suffix.size());
            const KernelOperand* operand = operand_named(stem);
            if (kind == Kind::Start || kind == Kind::Total
                    ? is_axis(stem)
                    : operand != nullptr && operand->role != Role::Scratch) {
                return {kind, stem, scalar.is_real()};
            }
        }
        return {Kind::Attribute, scalar.name, scalar.is_real()};
    }

    // The values that an integer may be given, other than an attribute's.
    IntegerRange values_of(const KernelParameter& parameter) const {
        if (parameter.kind == Kind::Type) {
            return {0, NPU_TYPE_F32};
        }
        if (parameter.kind != Kind::ZeroPoint) {
            return {0, kMaxKernelExtent};
        }
        const std::optional<DataType> type = operand_named(parameter.name)->type;
        return range_of(type && !is_float(*type) && size_of(*type) < 4 ? *type : DataType::Int32);
    }

    void check_type(const CParameter& scalar, const KernelParameter& parameter) const {
        const bool is_scale = parameter.kind == Kind::Scale;
        bool fits = scalar.is_real() == is_scale;
        if (fits && !is_scale) {
            const IntegerRange held = range_of(*scalar.type);
            const IntegerRange needed = values_of(parameter);
            fits = held.min <= needed.min && held.max >= needed.max;
        }
        if (!fits) {
            misdeclared(
                "its parameter '{0}' is given {1}, which '{2}' cannot hold: write '{3} {0}'",
                scalar.name, meaning_of(parameter), scalar.spelling, is_scale ? "float" : "int");
        }
    }

    static std::string meaning_of(const KernelParameter& parameter) {
        const Kind kind = parameter.kind;
        return fmt::format("the {} '{}'",
                           kind == Kind::Operand     ? "operand"
                           : kind == Kind::Scale     ? "scale of"
                           : kind == Kind::ZeroPoint ? "zero point of"
                           : kind == Kind::Type      ? "type of"
                           : kind == Kind::Start     ? "start of a piece of"
                                                     : "extent of",
                           parameter.name);
    }

    void add(const CParameter& source) {
        if (source.is_operand()) {
            if (operand_named(source.name) == nullptr) {
                misdeclared(
                    "its parameter '{0}' is not in its shapes: write '{0}[...]' with its "
                    "dimensions {1}",
                    source.name,
                    source.is_const ? "before the '->'" : "after the '->' or 'scratch'");
            }
            kernel_.parameters.push_back({Kind::Operand, source.name, false});
        } else {
            const KernelParameter& parameter = kernel_.parameters.emplace_back(classify(source));
            if (parameter.kind != Kind::Attribute) {
                check_type(source, parameter);
            }
            if (parameter.is_quantization()) {
                const IntegerRange range = source.is_real() ? IntegerRange{} : values_of(parameter);
                kernel_.attributes.push_back(
                    {source.name, source.is_real(), range.min, range.max, std::nullopt, true});
            }
            if (parameter.kind == Kind::Attribute ||
                (parameter.kind == Kind::Extent && !axes_.contains(source.name))) {
                const IntegerRange range =
                    source.is_real() ? IntegerRange{} : range_of(*source.type);
                kernel_.attributes.push_back({source.name, source.is_real(), range.min, range.max});
                return;
            }
        }
        given_.emplace(source.name, meaning_of(kernel_.parameters.back()));
    }

    void set_default(const KernelClauses::Default& given) {
        if (const auto found = given_.find(given.name); found != given_.end()) {
            misdeclared("'{}' cannot have a default, because it is given {}", given.name,
                        found->second);
        }
        KernelAttribute* attribute =
            find_named(kernel_.attributes, given.name, &KernelAttribute::name);
        const auto* integer = std::get_if<std::int64_t>(&given.value);
        if (attribute == nullptr) {
            misdeclared("its shapes give '{0}' a default, but it is no parameter: add '{1} {0}'",
                        given.name, integer != nullptr ? "int" : "float");
        }
        if (!attribute->is_real &&
            (integer == nullptr || *integer < attribute->least || *integer > attribute->most)) {
            misdeclared(
                "the default '{}' of '{}' does not fit its type: write an integer from {} "
                "to {}, or change the type",
                given.text, given.name, attribute->least, attribute->most);
        }
        attribute->fallback = attribute->is_real && integer != nullptr
                                  ? AttributeValue(static_cast<double>(*integer))
                                  : given.value;
    }

    void check_name(const std::string& name, std::string_view place) const {
        const KernelAttribute* attribute =
            find_named(kernel_.attributes, name, &KernelAttribute::name);
        const bool is_attribute = attribute != nullptr && !attribute->is_quantization;
        if (axes_.contains(name) || (is_attribute && !attribute->is_real)) {
            return;
        }
        if (is_attribute) {
            misdeclared("'{0}' in {1} is a float, but extents are integers: write 'int {0}'", name,
                        place);
        }
        if (const auto found = given_.find(name); found != given_.end()) {
            misdeclared("'{}' in {} is {}, but only axes and integer attributes can be used there",
                        name, place, found->second);
        }
        misdeclared(
            "'{0}' in {1} is unknown: make it a dimension of an input by itself, or add "
            "the parameter 'int {0}' to make it an attribute",
            name, place);
    }

    void check_names(const Expression& expression, std::string_view place) const {
        for (const std::string& name : expression.names()) {
            check_name(name, place);
        }
    }

    void check_dimensions(const KernelOperand& operand) const {
        const std::string place = fmt::format("'{}'", to_string(operand));
        for (const KernelDimension& dimension : operand.dimensions) {
            check_names(dimension.extent, place);
            if (dimension.spreads && !spread_.contains(*dimension.extent.name())) {
                misdeclared(
                    "{0} spreads '{1}', but no input does: write '{1}...' in an input too, "
                    "or '{1}' here",
                    place, *dimension.extent.name());
            }
        }
    }

    KernelDeclaration& kernel_;
    const std::vector<KernelClauses::Default>& defaults_;
    Names axes_;    // that the inputs bind
    Names spread_;  // those of them that an input spreads
    // What each parameter is that is no attribute, for messages.
    std::map<std::string, std::string, std::less<>> given_;
};

}  // namespace

void resolve_names(KernelDeclaration& kernel, const std::vector<CParameter>& parameters,
                   const std::vector<KernelClauses::Default>& defaults) {
    Resolver(kernel, defaults).run(parameters);
}

}  // namespace npu::umd
