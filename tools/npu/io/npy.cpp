// SPDX-License-Identifier: MIT
#include "tools/npu/io/npy.hpp"

#include <algorithm>
#include <charconv>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

[[noreturn]] void fail_as_damaged() {
    fail("the header of this .npy file is damaged");
}

// What follows a key of the header, which is a Python dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    const std::size_t start = header.find_first_not_of(": ", colon);
    if (start == std::string_view::npos) {
        fail_as_damaged();
    }
    return header.substr(start);
}

std::int64_t take_number(std::string_view& text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || number < 0) {
        fail_as_damaged();
    }
    text.remove_prefix(end - text.data());
    return number;
}

Shape parse_shape(std::string_view text) {
    Shape shape;
    for (;;) {
        // Python 2 wrote 3L.
        text.remove_prefix(std::min(text.find_first_not_of("(, L"), text.size()));
        if (text.starts_with(')')) {
            return shape;
        }
        shape.push_back(take_number(text));
    }
}

struct Element {
    std::string name;
    char kind;
    std::size_t size;
    bool big_endian;
};

// From a description such as '<f4'.
Element parse_element(std::string_view text) {
    if (text.size() < 4 || text[0] == '[' || std::string_view("buifV").find(text[2]) == text.npos) {
        fail("this .npy file holds something other than plain numbers");
    }
    const bool big_endian = text[1] == '>';
    const char kind = text[2];
    text.remove_prefix(3);
    const auto size = static_cast<std::size_t>(take_number(text));
    if (size == 0 || size > 16) {
        fail_as_damaged();
    }
    for (const TypeTraits& traits : all_types()) {
        if (traits.kind == kind && traits.size == size) {
            return {std::string(traits.name), kind, size, big_endian};
        }
    }
    const char* family = kind == 'f' ? "float" : kind == 'u' ? "uint" : "void";
    return {fmt::format("{}{}", family, 8 * size), kind, size, big_endian};
}

Bytes from_column_major(const Bytes& values, const Shape& shape, std::size_t element_size) {
    Shape strides = dense_strides({shape.rbegin(), shape.rend()});
    std::ranges::reverse(strides);
    Bytes result(values.size());
    copy_strided(shape, element_size, values.data(), strides, result.data(), dense_strides(shape));
    return result;
}

struct Header {
    Array array;
    Element element;
    bool is_column_major;
    std::size_t size;  // where the data starts
};

Header parse_header(std::span<const std::byte> file, std::uint64_t file_size) {
    // The magic, a major and a minor version, and the header's length.
    constexpr std::size_t kLengthAt = kMagic.size() + 2;
    if (!is_npy(file) || file.size() < kLengthAt + 4) {
        fail_as_damaged();
    }
    const std::size_t header_at = kLengthAt + (file[kMagic.size()] == std::byte{1} ? 2 : 4);
    std::size_t length = 0;
    for (std::size_t at = header_at; at-- > kLengthAt;) {
        length = length << 8 | std::to_integer<std::size_t>(file[at]);
    }
    if (length > file.size() - header_at) {
        fail_as_damaged();
    }
    const std::string_view header = as_text(file.subspan(header_at, length));
    const std::uint64_t data_size = file_size - header_at - length;

    const Element element = parse_element(value_of(header, "descr"));
    Array array{element.name, element.kind, parse_shape(value_of(header, "shape"))};
    std::size_t size = element.size;
    for (const std::int64_t extent : array.shape) {
        if (__builtin_mul_overflow(size, extent, &size)) {
            fail_as_damaged();
        }
    }
    if (size != data_size) {
        fail("it has {} bytes of data, but its header promises {}", data_size, size);
    }
    return {array, element, size > 0 && value_of(header, "fortran_order").starts_with("True"),
            header_at + length};
}

}  // namespace

bool is_npy(std::span<const std::byte> file) {
    return as_text(file).starts_with(kMagic);
}

Array parse_npy(std::span<const std::byte> file) {
    auto [array, element, is_column_major, start] = parse_header(file, file.size());
    array.values.assign(file.subspan(start).begin(), file.end());
    if (element.big_endian) {
        for (std::size_t at = 0; at < array.values.size(); at += element.size) {
            std::ranges::reverse(std::span(array.values).subspan(at, element.size));
        }
    }
    if (is_column_major) {
        array.values = from_column_major(array.values, array.shape, element.size);
    }
    return array;
}

std::optional<StoredArray> find_npy_values(std::span<const std::byte> start,
                                           std::uint64_t file_size) {
    const Header header = parse_header(start, file_size);
    if (header.element.big_endian || header.is_column_major) {
        return {};
    }
    return StoredArray{header.array, header.size};
}

std::string format_npy(const Tensor& tensor, const Bytes& values) {
    const TypeTraits& traits = traits_of(tensor.type);
    std::string shape;
    for (const std::int64_t extent : tensor.shape) {
        shape += fmt::format("{},", extent);
    }
    std::string header = fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({})}}",
                                     traits.size == 1 ? '|' : '<', traits.kind, traits.size, shape);
    // The data starts at a multiple of 64 bytes.
    constexpr std::size_t kPreamble = kMagic.size() + 4;
    header.append(63 - (kPreamble + header.size()) % 64, ' ').push_back('\n');

    std::string file(kMagic);
    file += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
    return file.append(header).append(as_text(values));
}

}  // namespace npu::cli
