// SPDX-License-Identifier: MIT
// What a TFLite model's metadata says about its tensors.
#pragma once

#include <string>
#include <vector>

namespace npu::cli {

struct InputMetadata {
    // A pixel p stands for (p - mean) / deviation. Both are empty if the model does not say.
    std::vector<double> mean;
    std::vector<double> deviation;
    std::size_t sample_rate = 0;  // of sound; 0 if the model does not say
    std::size_t sound_channels = 0;
};

// In the order of the model's own inputs and outputs.
struct Metadata {
    std::vector<InputMetadata> inputs;
    std::vector<std::vector<std::string>> labels;  // for each output, a name for each class or none
};

// Empty for another kind of model, or one without metadata. What is damaged is reported, and left
// out: the model itself still runs.
Metadata read_metadata(const std::string& path);

}  // namespace npu::cli
