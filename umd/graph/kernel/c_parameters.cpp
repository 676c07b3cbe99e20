// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/c_parameters.hpp"

#include <hw/commands.h>

#include <algorithm>
#include <array>
#include <initializer_list>

namespace npu::umd {
namespace {

struct NamedType {
    std::string_view spelling;
    std::optional<DataType> type;
};

// On ilp32, and as canonical() spells them.
constexpr std::array<NamedType, 25> kTypes{{
    {"void", std::nullopt},
    {"float", DataType::Float32},
    {"_Float16", DataType::Float16},
    {"npu_bfloat16", DataType::BFloat16},
    {"bool", DataType::Bool},
    {"_Bool", DataType::Bool},
    {"int8_t", DataType::Int8},
    {"uint8_t", DataType::UInt8},
    {"int16_t", DataType::Int16},
    {"uint16_t", DataType::UInt16},
    {"int32_t", DataType::Int32},
    {"uint32_t", DataType::UInt32},
    {"int64_t", DataType::Int64},
    {"size_t", DataType::UInt32},
    {"ptrdiff_t", DataType::Int32},
    {"signed char", DataType::Int8},
    {"unsigned char", DataType::UInt8},
    {"short", DataType::Int16},
    {"unsigned short", DataType::UInt16},
    {"int", DataType::Int32},
    {"unsigned", DataType::UInt32},
    {"long", DataType::Int32},
    {"unsigned long", DataType::UInt32},
    {"long long", DataType::Int64},
    {"signed", DataType::Int32},
}};

using Words = std::vector<std::string_view>;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

bool is_type_keyword(std::string_view word) {
    return is_one_of(word, {"void", "char", "short", "int", "long", "signed", "unsigned", "float",
                            "double", "_Float16", "_Bool", "bool", "const"});
}

std::string joined(const Words& words) {
    std::string text;
    for (const std::string_view word : words) {
        text += text.empty() ? "" : " ";
        text += word;
    }
    return text;
}

// C takes the words of an integer type in any order, and lets `int` and `signed` be left out.
std::string canonical(Words words) {
    const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
    std::stable_partition(words.begin(), words.end(), [](std::string_view word) {
        return word == "signed" || word == "unsigned";
    });
    if (has("short") || has("long") || has("unsigned")) {
        std::erase(words, "int");
    }
    if (has("short") || has("long") || has("int")) {
        std::erase(words, "signed");
    }
    return joined(words);
}

void set_type(CParameter& parameter, Words words) {
    parameter.is_const = std::erase(words, "const") > 0;
    parameter.spelling = joined(words);
    const std::string type = canonical(words);
    const auto refuse = [&](std::string_view why) {
        misdeclared("its parameter '{}' has the type '{}', {}", parameter.name, parameter.spelling,
                    why);
    };
    const bool is_scalar = !parameter.is_operand();
    if (type == "char") {
        refuse("which does not say whether it has a sign: write int8_t or uint8_t");
    }
    if (type == "npu_memory") {
        refuse(
            "which does not say what the elements are: write NPU_MEMORY(const float) or the like, "
            "directly in NPU_KERNEL");
    }
    if (type == "double" || type == "long double") {
        refuse("but the cores have no double precision: write float");
    }
    if (is_scalar && is_one_of(type, {"int64_t", "long long", "uint64_t", "unsigned long long"})) {
        refuse("but a scalar has at most 32 bits: write int32_t or uint32_t");
    }
    if (type == "uint64_t" || type == "unsigned long long") {
        refuse("which no tensor has: write int64_t");
    }
    if (is_scalar && (type == "_Float16" || type == "npu_bfloat16")) {
        refuse("which only an operand's elements may have: write float");
    }
    const auto found = std::ranges::find(kTypes, type, &NamedType::spelling);
    if (found == kTypes.end() || (is_scalar && !found->type)) {
        refuse(fmt::format("which is not known (typedefs and macros are not expanded): write {}",
                           is_scalar ? "float, bool, or an integer type such as int or uint8_t"
                                     : "float, _Float16, npu_bfloat16, bool, int8_t, uint8_t, "
                                       "int16_t, uint16_t, int32_t, uint32_t, int64_t or void"));
    }
    parameter.type = found->type;
}

Words take_words(TokenReader& tokens) {
    Words words;
    while (tokens.at(Token::Kind::Name)) {
        words.push_back(tokens.take());
    }
    return words;
}

// These qualify the pointer, and not its elements.
void skip_qualifiers(TokenReader& tokens) {
    while (is_one_of(tokens.peek().text, {"const", "restrict", "__restrict", "__restrict__"})) {
        tokens.take();
    }
}

CParameter parse_parameter(TokenReader& tokens) {
    constexpr std::string_view kName = "the parameter's name";
    CParameter parameter;
    Words words = take_words(tokens);
    if (words.empty()) {
        tokens.unexpected("a parameter, such as 'const float* x' or 'int n'");
    }
    if (words.back() == "NPU_MEMORY" && tokens.accept("(")) {
        parameter.form = CParameter::Form::Memory;
        words = take_words(tokens);
        tokens.require(")", "only the elements' type, as in 'NPU_MEMORY(const float) x'");
        skip_qualifiers(tokens);
        parameter.name = tokens.take_name(kName);
    } else if (tokens.accept("*")) {
        parameter.form = CParameter::Form::Pointer;
        skip_qualifiers(tokens);
        parameter.name = tokens.take_name(
            tokens.at("*") ? "a name: an operand is one dense array, as in 'float* x'" : kName);
    } else {
        if (words.size() == 1 || is_type_keyword(words.back())) {
            tokens.unexpected("a type and then a name, as in 'int n'");
        }
        parameter.name = words.back();
        words.pop_back();
        if (tokens.accept("[")) {
            parameter.form = CParameter::Form::Pointer;
            skip_qualifiers(tokens);
            tokens.require("]", "']': an operand's extents belong in the shapes");
        }
    }
    set_type(parameter, std::move(words));
    return parameter;
}

// By the ilp32f convention, a float that finds no float register is passed like an integer.
void check_argument_count(const std::vector<CParameter>& parameters) {
    int reals = 0;
    int words = 0;
    for (const CParameter& parameter : parameters) {
        if (parameter.is_real() && reals < NPU_KERNEL_FLOAT_ARGUMENTS) {
            ++reals;
        } else {
            words += parameter.form == CParameter::Form::Memory ? 2 : 1;
        }
        if (words > NPU_KERNEL_INTEGER_ARGUMENTS + NPU_KERNEL_STACK_ARGUMENTS) {
            misdeclared(
                "there is no room for its parameter '{}': a kernel takes {} floats and {} "
                "more words, of which an NPU_MEMORY is two; pass some values in a tensor",
                parameter.name, NPU_KERNEL_FLOAT_ARGUMENTS,
                NPU_KERNEL_INTEGER_ARGUMENTS + NPU_KERNEL_STACK_ARGUMENTS);
        }
    }
}

}  // namespace

std::vector<CParameter> parse_c_parameters(TokenReader& tokens) {
    std::vector<CParameter> parameters;
    tokens.require("(", "'(': the parameters have parentheses of their own");
    if (tokens.at("void") && tokens.peek(1).text == ")") {
        tokens.take();
    } else if (!tokens.at(")")) {
        do {
            CParameter parameter = parse_parameter(tokens);
            if (std::ranges::count(parameters, parameter.name, &CParameter::name) > 0) {
                misdeclared("it has two parameters named '{}'", parameter.name);
            }
            parameters.push_back(std::move(parameter));
        } while (tokens.accept(","));
    }
    tokens.require(")", "',' or ')'");
    if (!tokens.at(Token::Kind::End)) {
        tokens.unexpected("nothing more");
    }
    check_argument_count(parameters);
    return parameters;
}

}  // namespace npu::umd
