// SPDX-License-Identifier: MIT
// Prints what glibc would.
#include <stdarg.h>
#include <stdio.h>

#include "decimal.h"

// Text that fits is printed in one piece, which another core's cannot come into.
struct output {
    int total;
    size_t size;
    char text[256];
};

struct conversion {
    bool left;
    bool zeros;
    bool alternative;
    char positive_sign;  // or 0
    int width;
    int precision;  // negative if there is none
    int bits;       // of an integer argument
    char letter;
};

static void start(struct output* out) {
    out->total = 0;
    out->size = 0;
}

static int flush(struct output* out) {
    if (out->size != 0) {
        __npu_print(out->text, out->size);
    }
    out->size = 0;
    return out->total;
}

__attribute__((noinline)) static void put(struct output* out, char character) {
    if (out->size == sizeof out->text) {
        flush(out);
    }
    out->text[out->size++] = character;
    ++out->total;
}

static void repeat(struct output* out, char character, int count) {
    for (; count > 0; --count) {
        put(out, character);
    }
}

static void put_text(struct output* out, const char* text, int size) {
    for (int i = 0; i < size; ++i) {
        put(out, text[i]);
    }
}

// Puts what comes before a body of `size` characters, and gives the spaces to put after it.
static int open_field(struct output* out, const struct conversion* how, char sign,
                      const char* prefix, int size) {
    const int prefix_size = *prefix == '\0' ? 0 : 2;
    const int room = how->width - size - prefix_size - (sign != 0);
    repeat(out, ' ', how->left || how->zeros ? 0 : room);
    repeat(out, sign, sign != 0);
    put_text(out, prefix, prefix_size);
    repeat(out, '0', how->zeros && !how->left ? room : 0);
    return how->left ? room : 0;
}

static void put_word(struct output* out, struct conversion* how, char sign, const char* text,
                     int size) {
    how->zeros = false;
    const int after = open_field(out, how, sign, "", size);
    put_text(out, text, size);
    repeat(out, ' ', after);
}

static void put_string(struct output* out, struct conversion* how, const char* text) {
    if (text == NULL) {
        text = how->precision < 0 || how->precision >= 6 ? "(null)" : "";
    }
    int size = 0;
    while (size != how->precision && text[size] != '\0') {
        ++size;
    }
    put_word(out, how, 0, text, size);
}

static void put_integer(struct output* out, struct conversion* how, char sign, uint64_t value) {
    const bool hexadecimal = how->letter == 'x' || how->letter == 'X';
    const unsigned base = hexadecimal ? 16 : how->letter == 'o' ? 8 : 10;
    const bool prefixed = hexadecimal && how->alternative && value != 0;
    const bool upper = how->letter == 'X';
    char digits[22];
    int count = 0;
    while (value != 0) {
        const uint64_t above = value / base;
        const int digit = value - above * base;
        digits[sizeof digits - ++count] =
            digit < 10 ? '0' + digit : (upper ? 'A' : 'a') + digit - 10;
        value = above;
    }
    int size = how->precision < 0 ? 1 : how->precision;
    if (size <= count) {
        size = count + (base == 8 && how->alternative);
    }
    how->zeros &= how->precision < 0;
    const int after = open_field(out, how, sign, !prefixed ? "" : upper ? "0X" : "0x", size);
    repeat(out, '0', size - count);
    put_text(out, digits + sizeof digits - count, count);
    repeat(out, ' ', after);
}

// Prints a number that has been rounded, with `decimals` digits after the point.
static void put_digits(struct output* out, const struct conversion* how, char sign,
                       const struct decimal* number, bool scientific, int decimals) {
    const int highest = highest_place(number);
    const int units = scientific ? highest : 0;
    const int first = highest > units ? highest : units;
    const bool point = decimals > 0 || how->alternative;
    const int exponent = __builtin_abs(highest);
    const int exponent_size = !scientific ? 0 : exponent < 100 ? 4 : 5;
    const int after =
        open_field(out, how, sign, "", first - units + 1 + point + decimals + exponent_size);
    for (int place = first; place >= units - decimals; --place) {
        put(out, '0' + digit_at(number, place));
        repeat(out, '.', place == units && point);
    }
    if (scientific) {
        put(out, how->letter < 'a' ? 'E' : 'e');
        put(out, highest < 0 ? '-' : '+');
        repeat(out, '0' + exponent / 100, exponent >= 100);
        put(out, '0' + exponent / 10 % 10);
        put(out, '0' + exponent % 10);
    }
    repeat(out, ' ', after);
}

// It is apart so that only a float takes the stack that its digits need.
__attribute__((noinline)) static void put_float(struct output* out, struct conversion* how,
                                                double value) {
    const char sign = __builtin_signbit(value) ? '-' : how->positive_sign;
    if (!__builtin_isfinite(value)) {
        const char* words = how->letter < 'a' ? "INFNAN" : "infnan";
        put_word(out, how, sign, __builtin_isnan(value) ? words + 3 : words, 3);
        return;
    }
    struct decimal number;
    __npu_to_decimal(&number, value);
    const char style = how->letter | ('a' - 'A');
    int decimals = how->precision < 0 ? 6 : how->precision;
    decimals -= style == 'g' && decimals > 0;
    __npu_round_decimal(&number, (style == 'f' ? 0 : highest_place(&number)) - decimals);

    bool scientific = style == 'e';
    if (style == 'g') {
        const int highest = highest_place(&number);
        scientific = highest < -4 || highest > decimals;
        const int units = scientific ? highest : 0;
        decimals += units - highest;
        while (!how->alternative && decimals > 0 && digit_at(&number, units - decimals) == 0) {
            --decimals;
        }
    }
    put_digits(out, how, sign, &number, scientific, decimals);
}

static int read_number(const char** format, va_list* arguments) {
    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    int number = 0;
    for (; **format >= '0' && **format <= '9'; ++*format) {
        number = number * 10 + (**format - '0');
    }
    return number;
}

// Reads from after the percent sign, and leaves `format` at the letter.
static struct conversion read_conversion(const char** format, va_list* arguments) {
    struct conversion how = {.precision = -1, .bits = 32};
    for (;; ++*format) {
        const char flag = **format;
        if (flag == '-') {
            how.left = true;
        } else if (flag == '0') {
            how.zeros = true;
        } else if (flag == '#') {
            how.alternative = true;
        } else if (flag == '+' || flag == ' ') {
            how.positive_sign = how.positive_sign == '+' ? '+' : flag;
        } else {
            break;
        }
    }
    const int width = read_number(format, arguments);
    how.left |= width < 0;
    how.width = __builtin_abs(width);
    if (**format == '.') {
        ++*format;
        how.precision = read_number(format, arguments);
    }
    for (;; ++*format) {
        how.letter = **format;
        if (how.letter == 'h') {
            how.bits = how.bits == 32 ? 16 : 8;
        } else if (how.letter == 'j' || (how.letter == 'l' && (*format)[-1] == 'l')) {
            how.bits = 64;
        } else if (how.letter != 'l' && how.letter != 'z' && how.letter != 't') {
            return how;
        }
    }
}

// The argument, at the top of 64 bits.
static uint64_t read_integer(const struct conversion* how, va_list* arguments) {
    return how->bits == 64 ? va_arg(*arguments, uint64_t)
                           : (uint64_t)va_arg(*arguments, uint32_t) << (64 - how->bits);
}

// False if the letter is unknown.
static bool put_conversion(struct output* out, struct conversion* how, va_list* arguments) {
    switch (how->letter) {
    case 'd':
    case 'i': {
        const int64_t value = (int64_t)read_integer(how, arguments) >> (64 - how->bits);
        put_integer(out, how, value < 0 ? '-' : how->positive_sign,
                    value < 0 ? -(uint64_t)value : (uint64_t)value);
        return true;
    }
    case 'o':
    case 'u':
    case 'x':
    case 'X':
        put_integer(out, how, 0, read_integer(how, arguments) >> (64 - how->bits));
        return true;
    case 'p': {
        const void* pointer = va_arg(*arguments, void*);
        if (pointer == NULL) {
            put_word(out, how, 0, "(nil)", 5);
        } else {
            how->letter = 'x';
            how->alternative = true;
            put_integer(out, how, how->positive_sign, (uintptr_t)pointer);
        }
        return true;
    }
    case 'e':
    case 'E':
    case 'f':
    case 'F':
    case 'g':
    case 'G': put_float(out, how, va_arg(*arguments, double)); return true;
    case 'c': put_word(out, how, 0, &(char){va_arg(*arguments, int)}, 1); return true;
    case 's': put_string(out, how, va_arg(*arguments, const char*)); return true;
    case '%': put(out, '%'); return true;
    default: return false;
    }
}

REPLACEABLE int vprintf(const char* format, va_list arguments) {
    struct output out;
    start(&out);
    while (*format != '\0') {
        const char* first = format++;
        if (*first == '%') {
            struct conversion how = read_conversion(&format, &arguments);
            format += how.letter != '\0';
            if (put_conversion(&out, &how, &arguments)) {
                continue;
            }
        }
        put_text(&out, first, format - first);
    }
    return flush(&out);
}

REPLACEABLE int printf(const char* restrict format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int total = vprintf(format, arguments);
    va_end(arguments);
    return total;
}

REPLACEABLE int puts(const char* text) {
    struct output out;
    start(&out);
    for (; *text != '\0'; ++text) {
        put(&out, *text);
    }
    put(&out, '\n');
    return flush(&out);
}

REPLACEABLE int putchar(int character) {
    __npu_print(&(char){character}, 1);
    return (unsigned char)character;
}
