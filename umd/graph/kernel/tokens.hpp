// SPDX-License-Identifier: MIT
// The words of a kernel's parameter list and of its shapes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "umd/common/error.hpp"

namespace npu::umd {

// Turns down a declaration. KernelDeclaration::parse() puts the kernel's name before the message.
template <typename... Args>
[[noreturn]] void misdeclared(fmt::format_string<Args...> format, Args&&... args) {
    fail(ErrorKind::InvalidModel, format, std::forward<Args>(args)...);
}

bool is_identifier(std::string_view text);

struct Token {
    enum class Kind { Name, Number, Symbol, End };

    Kind kind;
    std::string_view text;
};

// Every failure is an InvalidModel. The text must outlive the reader and its tokens.
class TokenReader {
public:
    // This bounds the time and the memory of all that is done with a declaration.
    static constexpr std::size_t kMaxText = 4096;

    // `subject` is what messages call the text, such as "its shapes".
    TokenReader(std::string_view text, std::string_view subject);

    const Token& peek(std::size_t ahead = 0) const;
    bool at(Token::Kind kind) const { return peek().kind == kind; }
    bool at(std::string_view word) const { return peek().text == word; }

    std::string_view take();
    bool accept(std::string_view word);
    // `wanted` completes "expected ...".
    void require(std::string_view word, std::string_view wanted);
    std::string take_name(std::string_view wanted);
    // Decimal or hexadecimal, without a sign, and at most 2^62.
    std::int64_t take_integer(std::string_view wanted);
    [[noreturn]] void unexpected(std::string_view wanted) const;

    std::size_t position() const { return position_; }
    // What was taken since that position, with one space wherever the text has any whitespace.
    std::string text_since(std::size_t start) const;

private:
    std::string_view subject_;
    std::vector<Token> tokens_;  // the last is the End
    std::size_t position_ = 0;
};

}  // namespace npu::umd
