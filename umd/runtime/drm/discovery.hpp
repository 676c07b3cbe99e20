// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <vector>

namespace npu::umd {

enum class DeviceState { Ready, NoModule, NoFirmware, WrongFirmware, NotBound, NoPermission };

// An NPU on PCI or in the device tree, and what, if anything, keeps this process from using it.
struct DeviceEntry {
    DeviceState state = DeviceState::Ready;
    std::string bus_id;
    std::string sysfs_path;
    std::string node;  // empty without a driver
    std::string problem;
    std::string fix;
};

// The NPUs that the driver has, in the order of their nodes' numbers.
std::vector<DeviceEntry> list_nodes();

// Those, and then the NPUs that it does not have. Slower, as it looks at every device.
std::vector<DeviceEntry> list_devices();

// Throws the best account there is of why open() failed on `node` with errno value `error`.
[[noreturn]] void fail_to_open(const std::string& node, int error);

}  // namespace npu::umd
