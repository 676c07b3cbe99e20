// SPDX-License-Identifier: MIT
// Tensors' values on the host, which are always dense and row-major.
#pragma once

#include <cstddef>
#include <cstdint>
#include <npu/npu.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace npu::cli {

using Bytes = std::vector<std::byte>;
using Shape = std::vector<std::int64_t>;

struct TypeTraits {
    npu_dtype type;
    std::string_view name;  // NumPy's
    char kind;              // NumPy's: b, u, i, f or V
    std::size_t size;
};

std::span<const TypeTraits> all_types();
const TypeTraits& traits_of(npu_dtype type);

std::size_t element_count(const Shape& shape);
std::size_t dense_size(const Tensor& tensor);  // in bytes
Shape dense_strides(const Shape& shape);

std::string describe(const Shape& shape, const Shape& least = {});  // "[1, 3]" or "[1, 1..3]"
std::string describe(const Tensor& tensor);                         // "'name' (uint8 [1, 3])"
std::string describe(const std::vector<Tensor>& tensors);           // with commas between them

// Replaces control characters, so that a name from a file cannot steer the terminal.
std::string printable(std::string_view text);

// Strides are in elements.
void copy_strided(const Shape& shape, std::size_t element_size, const std::byte* from,
                  const Shape& from_strides, std::byte* to, const Shape& to_strides);

// The number that an element stands for, and the nearest element to a number.
double real_at(const Tensor& tensor, const Bytes& values, std::size_t index);
void set_real(const Tensor& tensor, Bytes& values, std::size_t index, double real);

}  // namespace npu::cli
