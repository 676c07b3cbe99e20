// SPDX-License-Identifier: MIT
// The options that a framework passes to its plug-in as pairs of strings.
#pragma once

#include <cstdlib>
#include <npu/npu.hpp>
#include <stdexcept>
#include <string>

#include "plugins/kit/kernel_files.hpp"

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
        } else if (key == "kernels") {
            kernels = KernelFiles(items_of(value, ';'));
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
    KernelFiles kernels = kernels_of_variable();
    Options compiler;

private:
    static KernelFiles kernels_of_variable() {
        const char* paths = std::getenv("NPU_KERNELS");
        try {
            return KernelFiles(items_of(paths != nullptr ? paths : "", ':'));
        } catch (const Error& error) {
            throw std::invalid_argument(std::string("NPU_KERNELS: ") + error.what());
        }
    }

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
