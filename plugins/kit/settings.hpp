// SPDX-License-Identifier: MIT
// The options that a framework passes to its plug-in as pairs of strings.
#pragma once

#include <npu/npu.hpp>
#include <stdexcept>
#include <string>

namespace npu::kit {

struct Settings {
    // Throws for an unknown key or a malformed value.
    void set(const std::string& key, const std::string& value) {
        if (key == "device") {
            device = value;
        } else if (key == "strict") {
            strict = parse_switch(key, value);
        } else if (key == "verbose") {
            verbose = parse_switch(key, value);
        } else if (key == "input_shape" || key == "output_tensor" || key == "keep_unsupported" ||
                   key == "fp16_outputs" || key == "signature") {
            throw std::invalid_argument("the option " + key + " would change the model's " +
                                        "interface, which is the framework's to decide");
        } else {
            compiler.push_back(key + "=" + value);
            check_compiler_options();
        }
    }

    std::string device;
    bool strict = npu::strict();
    bool verbose = false;
    Options compiler;

private:
    void check_compiler_options() const {
        try {
            check_options(compiler);
        } catch (const Error& error) {
            throw std::invalid_argument(
                std::string("the options are device, strict, verbose and the compiler's: ") +
                error.what());
        }
    }
};

}  // namespace npu::kit
