// SPDX-License-Identifier: MIT
#include "tools/npu/io/arrays.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/zip.hpp"

namespace npu::cli {
namespace {

template <typename Number>
Number load(const Bytes& values, std::size_t index) {
    Number number{};
    std::memcpy(&number, &values[index * sizeof(number)], sizeof(number));
    return number;
}

// False if the number does not fit.
bool store(const Tensor& element, Bytes& values, std::size_t index, long double number,
           bool may_round) {
    if (element.type == NPU_DTYPE_INT64) {
        // A double could not hold each of these.
        const bool fits = number >= -0x1p63L && number < 0x1p63L && number == std::trunc(number);
        const std::int64_t integer = fits ? static_cast<std::int64_t>(number) : 0;
        std::memcpy(&values[index * sizeof(integer)], &integer, sizeof(integer));
        return fits;
    }
    set_real(element, values, index, static_cast<double>(number));
    const double stored = real_at(element, values, index);
    if (may_round) {
        return std::isfinite(stored) == std::isfinite(number) &&
               std::isnan(stored) == std::isnan(number);
    }
    return stored == number && (element.type != NPU_DTYPE_BOOL || stored <= 1);
}

// Floats for a quantized input can be its integers, or the numbers that those stand for.
bool may_be_real_numbers(const Array& array, const Tensor& tensor) {
    const std::size_t count = element_count(array.shape);
    const Tensor quantized{
        .type = tensor.type, .scales = {tensor.scales[0]}, .zero_points = {tensor.zero_points[0]}};
    Bytes value(traits_of(tensor.type).size);
    bool differs = false;
    for (std::size_t i = 0; i < count; ++i) {
        const auto number = static_cast<double>(number_at(array, i));
        set_real(quantized, value, 0, number);
        if (!(std::abs(real_at(quantized, value, 0) - number) <= 1.01 * tensor.scales[0])) {
            return false;
        }
        differs |= real_at({.type = tensor.type}, value, 0) != number;
    }
    return differs;
}

}  // namespace

ArraySource split_array_path(const std::string& path) {
    std::error_code ignored;
    for (std::size_t colon = path.find(':'); colon != path.npos;
         colon = path.find(':', colon + 1)) {
        if (lower_case_extension(path.substr(0, colon)) == ".npz" &&
            !std::filesystem::exists(path, ignored)) {
            return {path.substr(0, colon), path.substr(colon + 1)};
        }
    }
    return {path};
}

bool is_npz(const ArraySource& source, std::span<const std::byte> file) {
    return lower_case_extension(source.path) == ".npz" && as_text(file).starts_with("PK");
}

Array load_array(const ArraySource& source, std::span<const std::byte> file,
                 const std::string& name, const std::function<void(const Array&)>& check) {
    if (is_npy(file)) {
        return parse_npy(file);
    }
    const Zip archive(file);
    std::vector<std::string> members;
    std::string list;
    for (const std::string& member : archive.names()) {
        if (member.ends_with(".npy")) {
            members.push_back(member.substr(0, member.size() - 4));
            list += fmt::format("{}'{}'", list.empty() ? "" : ", ", printable(members.back()));
        }
    }
    if (members.empty()) {
        fail("it has no arrays");
    }
    const auto read = [&](const std::string& member) {
        return parse_npy(archive.read(member + ".npy"));
    };
    const std::string& wanted = source.member.empty() ? name : source.member;
    if (std::ranges::count(members, wanted) > 0) {
        return read(wanted);
    }
    if (!source.member.empty()) {
        fail("it has no array '{}', only {}", printable(wanted), list);
    }
    if (members.size() == 1) {
        return read(members[0]);
    }
    std::vector<Array> fitting;
    for (const std::string& member : members) {
        // Damage to one array must not make another the only one that fits.
        const Bytes content = archive.read(member + ".npy");
        try {
            Array array = parse_npy(content);
            check(array);
            fitting.push_back(std::move(array));
        } catch (const std::runtime_error&) {
            continue;
        }
    }
    if (fitting.size() != 1) {
        fail("{} of its arrays {} have the right shape; choose one, as in {}:NAME", fitting.size(),
             list, source.path);
    }
    return std::move(fitting[0]);
}

long double number_at(const Array& array, std::size_t index) {
    if (array.type == "float64") {
        return load<double>(array.values, index);
    }
    if (array.type == "int64") {
        return load<std::int64_t>(array.values, index);
    }
    if (array.type == "uint64") {
        return load<std::uint64_t>(array.values, index);
    }
    const auto types = all_types();
    const auto traits = std::ranges::find(types, array.type, &TypeTraits::name);
    if (traits == types.end()) {
        fail("it holds {}; convert it with astype()", array.type);
    }
    return real_at({.type = traits->type}, array.values, index);
}

Bytes convert(Array array, const Tensor& tensor) {
    const TypeTraits& traits = traits_of(tensor.type);
    if (array.type == traits.name) {
        return std::move(array.values);
    }
    const auto is_float = [](char kind) { return kind == 'f' || kind == 'V'; };
    if (is_float(array.kind) && !tensor.scales.empty() && may_be_real_numbers(array, tensor)) {
        fail("it holds {}, but the model's input {} is quantized; give round(x / {} + {}) as {}",
             array.type, describe(tensor), tensor.scales[0], tensor.zero_points[0], traits.name);
    }
    const Tensor element{.type = tensor.type};
    const std::size_t count = element_count(array.shape);
    Bytes values(count * traits.size);
    for (std::size_t i = 0; i < count; ++i) {
        const long double number = number_at(array, i);
        if (!store(element, values, i, number, is_float(array.kind) && is_float(traits.kind))) {
            fail("it holds {}, and its value {} does not fit the model's input {}", array.type,
                 is_float(array.kind) ? fmt::format("{}", static_cast<double>(number))
                                      : fmt::format("{:.0f}", number),
                 describe(tensor));
        }
    }
    return values;
}

}  // namespace npu::cli
