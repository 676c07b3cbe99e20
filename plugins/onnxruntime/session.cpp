// SPDX-License-Identifier: MIT
#include "plugins/onnxruntime/session.hpp"

#include "plugins/kit/report.hpp"

namespace npu::ort {
namespace {

// ONNX Runtime passes a provider's options among the session's, under its name in lower case.
constexpr std::string_view kPrefix = "ep.npuexecutionprovider.";

std::set<std::string> domains_in(const std::string& list) {
    const std::vector<std::string> names = kit::items_of(list, ';');
    if (names.empty() || std::ranges::count(names, "ai.onnx") != 0) {
        throw std::invalid_argument(
            "the option kernel_domains needs domains other than ONNX's own");
    }
    return {names.begin(), names.end()};
}

}  // namespace

Settings::Settings(const OrtSessionOptions* options) {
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
        if (key == std::string(kPrefix) + "input_shape") {
            input_shape = value;
        } else if (key == std::string(kPrefix) + "kernel_domains") {
            kernel_domains = domains_in(value);
        } else if (key == kHasSchemas) {
            has_schemas = true;
        } else if (key.starts_with(kPrefix)) {
            set(key.substr(kPrefix.size()), value);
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
    if (!input_shape.empty() && !write_context) {
        throw std::invalid_argument(
            "the option input_shape would change the model's interface; it is only for writing an "
            "EPContext model, and other sessions take any shape");
    }
}

Session::Session(const OrtSessionOptions* options) : settings(options) {
    report(std::string("device ") + client.device.info().name);
}

void Session::report(const std::string& line) const {
    if (settings.verbose) {
        kit::say(line);
    }
}

}  // namespace npu::ort
