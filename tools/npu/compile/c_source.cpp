// SPDX-License-Identifier: MIT
#include "tools/npu/compile/c_source.hpp"

#include <algorithm>
#include <filesystem>

#include "tools/npu/error.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

// The keywords of both languages, and what <stddef.h> and the compilers define.
constexpr std::string_view kTaken =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int linux long main max_align_t mutable"
    " namespace new noexcept not not_eq NULL nullptr nullptr_t offsetof operator or or_eq private"
    " protected ptrdiff_t public register reinterpret_cast requires restrict return short signed"
    " size_t sizeof static static_assert static_cast std struct switch template this thread_local"
    " throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual"
    " void volatile wchar_t while xor xor_eq ";

bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_word_character(char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_';
}

// Only characters from a list reach the source. Without '*', '?', '\\' and line ends, no name can
// close the comment that it is in.
std::string harmless(std::string name) {
    constexpr std::string_view kPunctuation = " ,-./:;";
    std::ranges::replace_if(
        name,
        [&](char c) { return !is_word_character(c) && kPunctuation.find(c) == kPunctuation.npos; },
        '_');
    return name;
}

std::string list_tensors(std::string_view role, std::vector<Tensor> tensors) {
    std::string lines;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        tensors[i].name = harmless(tensors[i].name);
        lines +=
            fmt::format(" * {} {}: {}, {} bytes\n", role, i, describe(tensors[i]), tensors[i].size);
    }
    return lines;
}

void append_elements(std::string& source, std::string_view bytes) {
    constexpr std::size_t kPerLine = 16;
    constexpr std::string_view kDigits = "0123456789abcdef";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        const auto byte = static_cast<unsigned char>(bytes[i]);
        source += i % kPerLine == 0 ? "\n    0x" : "0x";
        source += {kDigits[byte >> 4], kDigits[byte & 15], ','};
    }
}

}  // namespace

std::string default_symbol(const std::string& model_path) {
    std::string symbol;
    for (const char c : std::filesystem::path(model_path).stem().string() + "_program") {
        if (is_word_character(c) && c != '_') {
            symbol += c;
        } else if (!symbol.empty() && symbol.back() != '_') {
            symbol += '_';
        }
    }
    return is_letter(symbol[0]) ? symbol : "model_" + symbol;
}

void check_symbol(std::string_view symbol) {
    if (symbol.empty() || !is_letter(symbol[0]) ||
        !std::ranges::all_of(symbol, is_word_character) ||
        kTaken.find(fmt::format(" {} ", symbol)) != kTaken.npos) {
        fail<UsageError>(
            "bad symbol '{}': give a letter, then letters, digits or _, and no keyword of C or C++",
            printable(symbol));
    }
}

std::string to_c_source(const Program& program, const std::string& symbol) {
    const std::string file = program.save();
    std::string source = fmt::format(
        R"(/*
 * Written by `npu compile`. Pass {0} and {0}_size to npu_program_load().
 *
{1}{2}{3} */
#include <stddef.h>

#ifdef __cplusplus
extern "C" {{
#endif
extern const unsigned char {0}[];
extern const size_t {0}_size;
#ifdef __cplusplus
}}
#endif

const size_t {0}_size = {4};
const unsigned char {0}[{4}] = {{)",
        symbol, list_tensors("input", program.inputs()), list_tensors("output", program.outputs()),
        list_tensors("state", program.states()), file.size());
    append_elements(source, file);
    source += "\n};\n";
    return source;
}

}  // namespace npu::cli
