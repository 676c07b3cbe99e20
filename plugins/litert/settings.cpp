// SPDX-License-Identifier: MIT
#include "plugins/litert/settings.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cstdlib>

namespace npu::litert {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) != 0;
}

bool to_switch(std::string_view key, const std::string& value) {
    std::string word = value;
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    if (!is_one_of(word, {"1", "on", "true", "0", "off", "false"})) {
        throw std::invalid_argument(fmt::format("{} is '{}'; give 1 or 0", key, value));
    }
    return is_one_of(word, {"1", "on", "true"});
}

}  // namespace

Settings::Settings() {
    const char* value = std::getenv("NPU_STRICT");
    strict = value != nullptr && *value != '\0' && to_switch("NPU_STRICT", value);
}

// The library's other options would change tensors that are LiteRT's to describe.
void Settings::set(const std::string& key, const std::string& value) {
    if (key == "device") {
        device = value;
    } else if (key == "strict") {
        strict = to_switch(key, value);
    } else if (key == "verbose") {
        verbose = to_switch(key, value);
    } else if (is_one_of(key, {"fp16_compute", "compress_weights"})) {
        compiler.push_back(key + (to_switch(key, value) ? "=on" : "=off"));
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
