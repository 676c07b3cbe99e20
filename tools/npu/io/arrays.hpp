// SPDX-License-Identifier: MIT
// Arrays from .npy and .npz files, and their conversion to a tensor's type.
#pragma once

#include <functional>
#include <string>

#include "tools/npu/io/npy.hpp"

namespace npu::cli {

struct ArraySource {
    std::string path;
    std::string member;  // from FILE.npz:NAME; may be empty
};

ArraySource split_array_path(const std::string& path);

bool is_npz(const ArraySource& source, std::span<const std::byte> file);

// From an archive it takes the member that `source` names, or else the one called `name`, or else
// the only one for which `check` does not throw.
Array load_array(const ArraySource& source, std::span<const std::byte> file,
                 const std::string& name, const std::function<void(const Array&)>& check);

// Exact for every type that has numbers.
long double number_at(const Array& array, std::size_t index);

// Throws unless each value fits. Only a float is rounded, and only to a shorter float.
Bytes convert(Array array, const Tensor& tensor);

}  // namespace npu::cli
