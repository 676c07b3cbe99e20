// SPDX-License-Identifier: MIT
#include "umd/api/boundary.hpp"
#include "umd/api/handles.hpp"
#include "umd/runtime/drm/crash_dump.hpp"
#include "umd/runtime/drm/discovery.hpp"

using namespace npu::umd;

static_assert(NPU_DEVICE_NO_PERMISSION == static_cast<int>(DeviceState::NoPermission));

namespace {

Directory<std::string, Device>& shared_devices() {
    static Directory<std::string, Device> devices;
    return devices;
}

std::shared_ptr<Device> open_device(const std::string& spec) {
    if (!spec.starts_with("shared:")) {
        return std::make_shared<Device>(spec);
    }
    std::shared_ptr<Device> device = shared_devices().at_or_below(spec);
    if (!device || device->shared_spec() != spec) {
        fail(ErrorKind::NoDevice, "the device '{}' has been released, or is another process's",
             spec);
    }
    device->require_own();
    return device;
}

}  // namespace

npu_status npu_list_devices(npu_device_fn visit, void* context) {
    return guarded([&] {
        required(visit, "visit");
        for (const DeviceEntry& found : list_devices()) {
            const npu_device_entry entry{.struct_size = sizeof(npu_device_entry),
                                         .state = static_cast<npu_device_state>(found.state),
                                         .bus_id = found.bus_id.c_str(),
                                         .sysfs_path = found.sysfs_path.c_str(),
                                         .node = found.node.c_str(),
                                         .problem = found.problem.c_str(),
                                         .fix = found.fix.c_str()};
            visit(context, &entry);
        }
    });
}

npu_status npu_device_open(const char* spec, npu_device** device) {
    return guarded([&] {
        required(device, "device");
        *device = new npu_device{open_device(spec != nullptr ? spec : "")};
    });
}

void npu_device_release(npu_device* device) {
    if (device != nullptr && !device->device->is_inherited()) {
        delete device;
    }
}

npu_status npu_device_check(const npu_device* device) {
    return guarded([&] { own(device); });
}

npu_status npu_device_share(npu_device* device, const char** spec) {
    return guarded([&] {
        const auto& shared = own(device);
        required(spec, "spec");
        *spec = shared_devices()
                    .get(shared->shared_spec(), [&] { return shared; })
                    ->shared_spec()
                    .c_str();
    });
}

npu_status npu_device_get_info(const npu_device* device, npu_device_info* info) {
    return guarded([&] {
        const DeviceInfo& known = own(device)->info();
        constexpr std::uint32_t kSharing = NPU_CAPABILITY_DMA_BUF | NPU_CAPABILITY_SYNC;
        copy_out({.capabilities = known.shares_with_kernel ? kSharing : 0,
                  .name = known.name.c_str(),
                  .firmware_version = known.firmware_version.c_str(),
                  .command_set_version = known.command_set,
                  .macs_per_cycle = known.macs_per_cycle,
                  .sram_bytes = known.sram_bytes,
                  .clock_hz = known.clock_hz,
                  .bandwidth_bytes_per_second = known.bandwidth,
                  .kernel_cores = known.cores},
                 info, "info", offsetof(npu_device_info, kernel_cores));
    });
}

npu_status npu_device_get_counters(const npu_device* device, npu_counters* counters) {
    return guarded([&] {
        Device& owner = *own(device);
        const WorkCounters work = owner.counters();
        const MemoryUse memory = owner.allocator().use();
        copy_out({.jobs = work.jobs,
                  .modelled_cycles = work.cycles,
                  .macs = work.macs,
                  .bytes_read = work.bytes_read,
                  .bytes_written = work.bytes_written,
                  .memory_used = memory.used,
                  .memory_reserved = memory.reserved},
                 counters, "counters");
    });
}

npu_status npu_describe_crash_dump(const void* data, size_t size, npu_write_fn write,
                                   void* context) {
    return guarded([&] {
        const std::string text = describe_crash_dump(bytes_of(data, size));
        required(write, "write")(context, text.data(), text.size());
    });
}
