// SPDX-License-Identifier: MIT
#include "umd/graph/kernel/tokens.hpp"

#include <algorithm>
#include <charconv>

#include "umd/graph/kernel/expression.hpp"
#include "umd/graph/kernel/printable.hpp"

namespace npu::umd {
namespace {

constexpr std::string_view kWhitespace = " \t\n\v\f\r";
constexpr std::size_t kContextTokens = 8;

// Those of <cctype> depend on the application's locale.
bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool is_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

bool is_hexadecimal(std::string_view number) {
    return number.starts_with("0x") || number.starts_with("0X");
}

// As in C, a number takes in the letters after it, so that a message can quote all of "2n".
std::size_t number_length(std::string_view text) {
    std::size_t n = 1;
    for (; n < text.size(); ++n) {
        const bool point = text[n] == '.' && !text.substr(n).starts_with("...");
        const bool exponent_sign = (text[n] == '-' || text[n] == '+') &&
                                   (text[n - 1] == 'e' || text[n - 1] == 'E') &&
                                   !is_hexadecimal(text);
        if (!is_word(text[n]) && !point && !exponent_sign) {
            break;
        }
    }
    return n;
}

Token first_token(std::string_view text) {
    const auto run = [&](auto belongs) {
        return text.substr(0, std::ranges::find_if_not(text, belongs) - text.begin());
    };
    if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
        return {Token::Kind::Number, text.substr(0, number_length(text))};
    }
    if (is_word(text[0])) {
        return {Token::Kind::Name, run(is_word)};
    }
    if (text[0] == '.') {
        return {Token::Kind::Symbol, run([](char c) { return c == '.'; })};
    }
    if ((text[0] & 0x80) != 0) {
        return {Token::Kind::Symbol, run([](char c) { return (c & 0x80) != 0; })};
    }
    return {Token::Kind::Symbol, text.substr(0, text.starts_with("->") ? 2 : 1)};
}

}  // namespace

bool is_identifier(std::string_view text) {
    return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word);
}

TokenReader::TokenReader(std::string_view text, std::string_view subject) : subject_(subject) {
    if (text.size() > kMaxText) {
        misdeclared("{} have {} characters, but may have at most {}", subject, text.size(),
                    kMaxText);
    }
    for (auto next = text.find_first_not_of(kWhitespace); next != std::string_view::npos;
         next = text.find_first_not_of(kWhitespace, next + tokens_.back().text.size())) {
        tokens_.push_back(first_token(text.substr(next)));
    }
    tokens_.push_back({Token::Kind::End, {}});
}

const Token& TokenReader::peek(std::size_t ahead) const {
    return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

std::string_view TokenReader::take() {
    return at(Token::Kind::End) ? std::string_view() : tokens_[position_++].text;
}

bool TokenReader::accept(std::string_view word) {
    const bool found = at(word);
    if (found) {
        take();
    }
    return found;
}

void TokenReader::require(std::string_view word, std::string_view wanted) {
    if (!accept(word)) {
        unexpected(wanted);
    }
}

std::string TokenReader::take_name(std::string_view wanted) {
    if (!at(Token::Kind::Name)) {
        unexpected(wanted);
    }
    return std::string(take());
}

std::int64_t TokenReader::take_integer(std::string_view wanted) {
    if (!at(Token::Kind::Number)) {
        unexpected(wanted);
    }
    const bool hexadecimal = is_hexadecimal(peek().text);
    const std::string_view digits = peek().text.substr(hexadecimal ? 2 : 0);
    const char* const end = digits.data() + digits.size();
    std::int64_t value = 0;
    const auto [stop, error] = std::from_chars(digits.data(), end, value, hexadecimal ? 16 : 10);
    if (stop != end || error == std::errc::invalid_argument) {
        unexpected(wanted);
    }
    if (error != std::errc() || value > Expression::kLimit) {
        misdeclared("in {}, the number '{}' is too large", subject_, printable(peek().text));
    }
    take();
    return value;
}

void TokenReader::unexpected(std::string_view wanted) const {
    const std::size_t start = position_ - std::min(position_, kContextTokens);
    const std::string place =
        position_ == 0 ? "at the start"
                       : fmt::format("after '{}{}'", start > 0 ? "... " : "", text_since(start));
    const std::string found =
        at(Token::Kind::End) ? "nothing" : fmt::format("'{}'", printable(peek().text));
    misdeclared("in {}, found {} {}, but expected {}", subject_, found, place, wanted);
}

std::string TokenReader::text_since(std::size_t start) const {
    std::string text;
    for (std::size_t i = start; i < position_; ++i) {
        if (i > start && tokens_[i - 1].text.end() != tokens_[i].text.begin()) {
            text += ' ';
        }
        text += tokens_[i].text;
    }
    return text;
}

}  // namespace npu::umd
