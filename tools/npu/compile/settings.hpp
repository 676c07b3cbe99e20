// SPDX-License-Identifier: MIT
// What can be said about a compilation, by a flag or in a YAML file, and how each value is checked.
// A check throws an exception whose message leaves saying where the value came from to the caller.
#pragma once

#include <array>
#include <npu/npu.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "tools/npu/commands/commands.hpp"

namespace npu::cli {

// An option of the library. Its flag is its key, with dashes.
struct CompilerOption {
    enum class Kind { Switch, Value, List };

    std::string_view key;
    Kind kind;
    const char* value_name;
    const char* help;
};

inline constexpr std::array<CompilerOption, 13> kCompilerOptions = [] {
    using enum CompilerOption::Kind;
    return std::to_array<CompilerOption>({
        {"input_shape", List, "NAME=1x224x224x3",
         "Set an input's shape, or a range such as 1x1..512"},
        {"signature", Value, "NAME", "Take this one of a TFLite model's signatures"},
        {"loop_limit", Value, "PASSES", "Allow a loop that the data end this many [65536]"},
        {"output_tensor", List, "NAME", "Compute this tensor as an output"},
        {"kernels", List, "FILE", "Compute custom operators with these kernels, from npu cc"},
        {"sram", Value, "BYTES", "Use at most this much SRAM, such as 256K"},
        {"fp16_compute", Switch, "", "Keep float32 weights and intermediates as float16"},
        {"fp16_outputs", Switch, "", "Give float32 outputs as float16"},
        {"compress_weights", Switch, "", "Compress weights without loss"},
        {"conv_weights", Value, "8|4[-clipped]", "Store convolutions' float weights in fewer bits"},
        {"fc_weights", Value, "8|4[-clipped]", "The same for fully-connected layers"},
        {"disable_pass", List, "NAME", "Leave out an optimising pass"},
        {"dump_passes", Value, "DIR", "Write the graph after each pass"},
    });
}();

// An in-process device with these KEY=VALUE settings, whatever NPU_SIM says.
Device open_target(const std::vector<std::string>& settings);

// Fails if writing to `path` would replace the model or one of its files of kernels.
void protect_sources(const ModelArguments& model, const std::string& path);

void check_emit(std::string_view format);
void check_report(std::string_view name);

}  // namespace npu::cli
