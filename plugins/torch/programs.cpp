// SPDX-License-Identifier: MIT
// What Python needs to compile for the device that is open.
#include <torch/library.h>

#include "device.hpp"
#include "plugins/kit/settings.hpp"

namespace npu::pytorch {
namespace {

// Python holds a graph or a program by its address.
std::int64_t compile(std::int64_t graph, const Options& options) {
    return reinterpret_cast<std::int64_t>(with_runtime([&](Runtime& runtime) {
        return runtime.load(reinterpret_cast<const npu_graph*>(graph), options).release();
    }));
}

// Why the compiler does not take this option from a framework, or nothing if it does.
std::string objection_to(const std::string& key, const std::string& value) {
    try {
        check_options({key + "=" + value});
        kit::Settings().set(key, value);
    } catch (const std::exception& error) {
        return error.what();
    }
    return {};
}

std::string share() {
    return with_runtime([](Runtime& runtime) { return runtime.device().share(); });
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu_stack, library) {
    library.def("compile", compile);
    library.def("objection_to", objection_to);
    library.def("share", share);
}

}  // namespace npu::pytorch
