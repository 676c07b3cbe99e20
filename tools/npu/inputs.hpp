// SPDX-License-Identifier: MIT
#pragma once

#include <string>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// The value of `tensor` from a picture, an .npy file or raw bytes.
Bytes read_input(const std::string& path, const Tensor& tensor, const PixelScale& scale);

// How many values of `tensor` a file has room for. Reading them finds any other mismatch.
std::size_t count_samples(const std::string& path, const Tensor& tensor, const PixelScale& scale);

// A raw or .npy file with the values of `tensor` for `count` samples, one after another.
class DataSet {
public:
    DataSet(const std::string& path, std::size_t count, Tensor tensor, PixelScale scale);

    Bytes sample(std::size_t index) const;

private:
    Tensor tensor_;
    PixelScale scale_;
    Bytes values_;
    std::size_t sample_size_ = 0;
};

// The same values for the same seed. Wide integers are zero, since they are often indices.
std::vector<Bytes> random_inputs(const std::vector<Tensor>& tensors, unsigned seed);

}  // namespace npu::cli
