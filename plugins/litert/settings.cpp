// SPDX-License-Identifier: MIT
#include "plugins/litert/settings.hpp"

#include <fmt/format.h>

namespace npu::litert {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
}

}  // namespace

// The library's other options would change tensors that are LiteRT's to describe.
void Settings::set(const std::string& key, const std::string& value) {
    if (key == "device") {
        device = value;
    } else if (key == "strict") {
        strict = parse_switch(key, value);
    } else if (key == "verbose") {
        verbose = parse_switch(key, value);
    } else if (is_one_of(key, {"fp16_compute", "compress_weights"})) {
        compiler.push_back(key + (parse_switch(key, value) ? "=on" : "=off"));
    } else if (is_one_of(key,
                         {"conv_weights", "fc_weights", "sram", "disable_pass", "dump_passes"})) {
        compiler.push_back(key + "=" + value);
        check_options(compiler);
    } else {
        throw std::invalid_argument(fmt::format(
            "unknown option '{}'; the options are device, strict, verbose, fp16_compute, "
            "compress_weights, conv_weights, fc_weights, sram, disable_pass and dump_passes",
            key));
    }
}

}  // namespace npu::litert
