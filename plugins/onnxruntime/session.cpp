// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/session.hpp"

#include <cstdio>

namespace npu::ort {
namespace {

// ONNX Runtime passes a provider's options among the session's, under its name in lower case.
constexpr std::string_view kPrefix = "ep.npuexecutionprovider.";

void set_own(Settings& settings, const std::string& key, const std::string& value) {
    if (key == "device") {
        settings.device = value;
    } else if (key == "strict") {
        settings.strict = parse_switch(key, value);
    } else if (key == "verbose") {
        settings.verbose = parse_switch(key, value);
    } else if (key == "input_shape" || key == "output_tensor" || key == "keep_unsupported" ||
               key == "fp16_outputs") {
        throw std::runtime_error("the option " + key + " would change the model's interface, " +
                                 "which is ONNX Runtime's to decide");
    } else {
        settings.compiler.push_back(key + "=" + value);
    }
}

}  // namespace

Settings::Settings(const OrtSessionOptions* options) : strict(npu::strict()) {
    const Owned<OrtKeyValuePairs> entries(
        get<OrtKeyValuePairs*>(api().GetSessionOptionsConfigEntries, options),
        api().ReleaseKeyValuePairs);
    const char* const* keys = nullptr;
    const char* const* values = nullptr;
    std::size_t count = 0;
    api().GetKeyValuePairs(entries.get(), &keys, &values, &count);
    for (std::size_t i = 0; i < count; ++i) {
        const std::string key = keys[i];
        const std::string value = values[i];
        if (key.starts_with(kPrefix)) {
            set_own(*this, key.substr(kPrefix.size()), value);
        } else if (key == "session.disable_cpu_ep_fallback") {
            forbids_cpu = value == "1";
        } else if (key == "ep.context_enable") {
            write_context = value == "1";
        } else if (key == "ep.context_embed_mode") {
            embed_context = value == "1";
        } else if (key == "ep.context_file_path") {
            context_path = value;
        }
    }
    try {
        check_options(compiler);
    } catch (const Error& error) {
        throw std::runtime_error(
            std::string("the provider takes device, strict, verbose and the ") +
            "compiler's options: " + error.what());
    }
}

Session::Session(const OrtSessionOptions* options)
    : settings(options), device(settings.device), queue(device) {
    report(std::string("device ") + device.info().name);
}

void Session::report(const std::string& line) const {
    if (settings.verbose) {
        std::fprintf(stderr, "npu: %s\n", line.c_str());
    }
}

std::string time_since(std::chrono::steady_clock::time_point start) {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    char text[32];
    std::snprintf(text, sizeof text, "%.2f ms", time.count());
    return text;
}

}  // namespace npu::ort
