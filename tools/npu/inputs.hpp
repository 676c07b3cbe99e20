// SPDX-License-Identifier: MIT
#pragma once

#include <optional>
#include <string>

#include "tools/npu/commands/commands.hpp"
#include "tools/npu/io/metadata.hpp"
#include "tools/npu/io/npy.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {

// The value of `tensor` from a picture, sound, an array or raw bytes.
Bytes read_input(const std::string& path, const Tensor& tensor, const PixelScale& scale,
                 const InputMetadata& metadata = {});

// How many values of `tensor` a file has room for. Reading them finds any other mismatch.
std::size_t count_samples(const std::string& path, const Tensor& tensor, const PixelScale& scale);

// A raw file or an array with the values of `tensor` for many samples, one after another.
class DataSet {
public:
    // Without a count, it has as many as the file. A picture or a sound is one sample.
    DataSet(const std::string& path, std::optional<std::size_t> count, Tensor tensor,
            PixelScale scale, InputMetadata metadata = {});

    // The same, but a sound is cut into as many samples as it fills.
    static DataSet of_steps(const std::string& path, const Tensor& tensor, const PixelScale& scale,
                            const InputMetadata& metadata);

    std::size_t size() const { return count_; }
    Bytes sample(std::size_t index) const;

private:
    DataSet(Tensor tensor, Bytes values)
        : tensor_(std::move(tensor)),
          values_(std::move(values)),
          count_(values_.size() / dense_size(tensor_)) {}

    // Whether the file is large, and such that each sample can be read when it is wanted.
    bool leave_on_disk(const std::string& path, std::optional<std::size_t> count);

    Tensor tensor_;
    PixelScale scale_;
    InputMetadata metadata_;
    Bytes values_;
    std::size_t count_ = 0;

    struct OnDisk {
        std::string path;
        StoredArray first;  // sample
        std::size_t size;   // of each
    };
    std::optional<OnDisk> on_disk_;
};

// The same values for the same seed. Wide integers are zero, since they are often indices.
std::vector<Bytes> random_inputs(const std::vector<Tensor>& tensors, unsigned seed);

}  // namespace npu::cli
