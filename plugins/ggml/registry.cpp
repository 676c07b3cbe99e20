// SPDX-License-Identifier: MIT
// The library's entry point, and the tables through which ggml finds the device.
#include <exception>
#include <memory>
#include <string_view>

#include "plugins/ggml/backend.hpp"
#include "plugins/ggml/buffers.hpp"
#include "plugins/ggml/device.hpp"

namespace npu::ggml {
namespace {

// ggml changes its backends' tables without changing GGML_BACKEND_API_VERSION.
constexpr std::string_view kVersion = NPU_GGML_VERSION;
constexpr std::string_view kCommit = NPU_GGML_COMMIT;

bool is_our_revision(std::string_view version, std::string_view commit) {
    commit = commit.substr(0, commit.find("-dirty"));
    return version.substr(0, version.find('-')) == kVersion &&
           (commit == "unknown" || kCommit == "unknown" || commit.starts_with(kCommit) ||
            kCommit.starts_with(commit));
}

struct Registry {
    Registry();

    Accelerator accelerator;
    ggml_backend_reg reg;
    ggml_backend_device device;
    ggml_backend_buffer_type buffer_type;
};

Registry& registry_of(ggml_backend_reg_t reg) {
    return *static_cast<Registry*>(reg->context);
}

void get_memory(ggml_backend_dev_t device, std::size_t* free, std::size_t* total) {
    *free = Accelerator::of(device).free_memory();
    *total = Accelerator::of(device).total_memory();
}

// Without `mmap_support`, llama.cpp reads the file a tensor at a time, and so does not hold the
// weights twice.
void get_props(ggml_backend_dev_t device, ggml_backend_dev_props* props) {
    *props = {.name = kDeviceName,
              .description = ggml_backend_dev_description(device),
              .type = ggml_backend_dev_type(device)};
    get_memory(device, &props->memory_free, &props->memory_total);
}

bool supports_op(ggml_backend_dev_t device, const ggml_tensor* op) {
    try {
        return Accelerator::of(device).supports(*op);
    } catch (const std::exception& error) {
        log(GGML_LOG_LEVEL_ERROR, "cannot check {}: {}", ggml_op_desc(op), error.what());
        return false;
    }
}

constexpr ggml_backend_device_i kDeviceInterface{
    .get_name = [](ggml_backend_dev_t) { return kDeviceName; },
    .get_description =
        [](ggml_backend_dev_t d) { return Accelerator::of(d).description().c_str(); },
    .get_memory = get_memory,
    // llama.cpp gives layers, and their KV cache, to devices of this type alone.
    .get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_GPU; },
    .get_props = get_props,
    .init_backend = [](ggml_backend_dev_t d, const char*) { return create_backend(d); },
    .get_buffer_type = [](ggml_backend_dev_t d) { return &registry_of(d->reg).buffer_type; },
    .supports_op = supports_op,
    .supports_buft = [](ggml_backend_dev_t d,
                        ggml_backend_buffer_type_t t) { return t->device == d; },
};

constexpr ggml_backend_reg_i kRegistryInterface{
    .get_name = [](ggml_backend_reg_t) { return "NPU"; },
    .get_device_count = [](ggml_backend_reg_t) { return std::size_t{1}; },
    .get_device = [](ggml_backend_reg_t reg, std::size_t) { return &registry_of(reg).device; },
};

Registry::Registry()
    : reg{GGML_BACKEND_API_VERSION, kRegistryInterface, this},
      device{kDeviceInterface, &reg, &accelerator},
      buffer_type(make_buffer_type(&device)) {}

}  // namespace
}  // namespace npu::ggml

extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init() {
    using namespace npu::ggml;
    if (!is_our_revision(ggml_version(), ggml_commit())) {
        log(GGML_LOG_LEVEL_ERROR,
            "this backend is for ggml {} at commit {}, but the program has ggml {} at commit {}. "
            "To build one for the program, run `npu-ggml-backend SOURCE`, where SOURCE is the "
            "folder of its llama.cpp or whisper.cpp. A checkout has that command in build/bin.",
            kVersion, kCommit, ggml_version(), ggml_commit());
        return nullptr;
    }
    try {
        // Never destroyed, since the application's own static objects may still hold buffers.
        static Registry* const registry = std::make_unique<Registry>().release();
        return &registry->reg;
    } catch (const std::exception& error) {
        log(GGML_LOG_LEVEL_ERROR, "cannot open the NPU: {}", error.what());
        return nullptr;
    }
}
