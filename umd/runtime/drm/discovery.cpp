// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/discovery.hpp"

#include <fcntl.h>
#include <grp.h>
#include <hw/firmware.h>
#include <hw/pci_ids.h>
#include <hw/platform.h>
#include <libudev.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>
#include <tuple>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

template <auto unref>
struct Unref {
    void operator()(auto* object) const { unref(object); }
};
using Udev = std::unique_ptr<udev, Unref<udev_unref>>;
using Enumeration = std::unique_ptr<udev_enumerate, Unref<udev_enumerate_unref>>;
using UdevDevice = std::unique_ptr<udev_device, Unref<udev_device_unref>>;

std::string text(const char* value) {
    return value != nullptr ? value : "";
}

std::vector<UdevDevice> scan(udev* context, const char* subsystem) {
    std::vector<UdevDevice> devices;
    const Enumeration all(udev_enumerate_new(context));
    udev_enumerate_add_match_subsystem(all.get(), subsystem);
    udev_enumerate_scan_devices(all.get());
    udev_list_entry* item = nullptr;
    udev_list_entry_foreach(item, udev_enumerate_get_list_entry(all.get())) {
        if (UdevDevice device{
                udev_device_new_from_syspath(context, udev_list_entry_get_name(item))}) {
            devices.push_back(std::move(device));
        }
    }
    return devices;
}

DeviceEntry entry_for(udev_device* device) {
    return {.bus_id = text(udev_device_get_sysname(device)),
            .sysfs_path = text(udev_device_get_syspath(device))};
}

// A board's own name for the block may come first in a device tree's list.
bool is_npu(udev_device* device) {
    const auto property = [&](const std::string& name) {
        return text(udev_device_get_property_value(device, name.c_str()));
    };
    for (int i = 0; !property(fmt::format("OF_COMPATIBLE_{}", i)).empty(); ++i) {
        if (property(fmt::format("OF_COMPATIBLE_{}", i)) == NPU_DT_COMPATIBLE) {
            return true;
        }
    }
    return property("PCI_ID") == fmt::format("{:04X}:{:04X}", NPU_PCI_VENDOR_ID, NPU_PCI_DEVICE_ID);
}

std::string permission_fix(const std::string& node) {
    struct stat status {};
    std::array<char, 4096> storage{};
    group record{};
    group* found = nullptr;
    constexpr mode_t kGroupAccess = S_IRGRP | S_IWGRP;
    if (::stat(node.c_str(), &status) == 0 && status.st_gid != 0 &&
        (status.st_mode & kGroupAccess) == kGroupAccess &&
        ::getgrgid_r(status.st_gid, &record, storage.data(), storage.size(), &found) == 0 &&
        found != nullptr) {
        return fmt::format("join its group with `sudo usermod -aG {} $USER`, and log in again",
                           found->gr_name);
    }
    return fmt::format("run `sudo chgrp render {0} && sudo chmod 660 {0}`, and be in group render",
                       node);
}

void diagnose_node(DeviceEntry& entry) {
    if (::faccessat(AT_FDCWD, entry.node.c_str(), R_OK | W_OK, AT_EACCESS) == 0) {
        return;
    }
    if (errno == ENOENT) {
        entry.state = DeviceState::NotBound;
        entry.problem = fmt::format("the driver has it, but {} does not exist here", entry.node);
        entry.fix = fmt::format("in a container, pass {} through", entry.node);
        entry.node.clear();
        return;
    }
    entry.state = DeviceState::NoPermission;
    entry.problem = fmt::format("you have no permission to open {}", entry.node);
    entry.fix = permission_fix(entry.node);
}

// One file of the folder in which the driver says why its last probe failed, or else nothing.
std::string probe_error(const DeviceEntry& entry, const char* file) {
    std::string line;
    std::getline(std::ifstream(entry.sysfs_path + "/npu_probe_error/" + file), line);
    return line;
}

void diagnose_unbound(DeviceEntry& entry, const char* bus) {
    const auto driver = fmt::format("/sys/bus/{}/drivers/npu", bus);
    if (::access(driver.c_str(), F_OK) != 0) {
        entry.state = DeviceState::NoModule;
        entry.problem = "the npu kernel module is not loaded";
        entry.fix = "run `sudo modprobe npu`, or `sudo insmod npu.ko` for one that you built";
        return;
    }
    const auto bind = fmt::format("run `echo {} | sudo tee {}/bind`", entry.bus_id, driver);
    entry.state = DeviceState::NotBound;
    entry.problem = "the npu driver is loaded, but not bound to it";
    entry.fix = bind;

    const std::string kind = probe_error(entry, "kind");
    const std::string detail = probe_error(entry, "message");
    if (kind == "no-firmware") {
        entry.state = DeviceState::NoFirmware;
        entry.problem = "its firmware, " NPU_FIRMWARE_NAME ", is missing";
        entry.fix = "install /lib/firmware/" NPU_FIRMWARE_NAME ", then " + bind;
    } else if (kind == "bad-firmware" || kind == "firmware-version") {
        entry.state = DeviceState::WrongFirmware;
        entry.problem = fmt::format("its firmware is wrong ({})", detail);
        entry.fix = "replace /lib/firmware/" NPU_FIRMWARE_NAME
                    " with the one of the module's release, then " +
                    bind;
    } else if (kind == "dma") {
        entry.problem = fmt::format("it cannot share memory with programs ({})", detail);
        entry.fix =
            "boot without swiotlb=force and memory encryption, or use the in-process device, 'sim'";
    } else if (!kind.empty()) {
        entry.problem = fmt::format("the driver could not start it ({})", detail);
        entry.fix = "read `sudo dmesg`, then " + bind;
    }
}

}  // namespace

std::vector<DeviceEntry> list_nodes() {
    std::vector<DeviceEntry> entries;
    const Udev context(udev_new());
    for (const UdevDevice& accel : scan(context.get(), "accel")) {
        udev_device* device = udev_device_get_parent(accel.get());
        if (device != nullptr && text(udev_device_get_driver(device)) == "npu") {
            DeviceEntry& entry = entries.emplace_back(entry_for(device));
            entry.node = text(udev_device_get_devnode(accel.get()));
            diagnose_node(entry);
        }
    }
    // By length first, so that accel10 follows accel9.
    std::ranges::sort(entries, {}, [](const DeviceEntry& entry) {
        return std::tuple(entry.node.size(), entry.node);
    });
    return entries;
}

std::vector<DeviceEntry> list_devices() {
    std::vector<DeviceEntry> entries = list_nodes();
    const Udev context(udev_new());
    for (const char* bus : {"pci", "platform"}) {
        for (const UdevDevice& device : scan(context.get(), bus)) {
            if (is_npu(device.get()) && text(udev_device_get_driver(device.get())) != "npu") {
                diagnose_unbound(entries.emplace_back(entry_for(device.get())), bus);
            }
        }
    }
    return entries;
}

void fail_to_open(const std::string& node, int error) {
    if (error == EACCES || error == EPERM) {
        fail(ErrorKind::PermissionDenied, "you have no permission to open {}; {}", node,
             permission_fix(node));
    }
    if (error == ENOENT) {
        for (const DeviceEntry& entry : list_devices()) {
            if (entry.node.empty()) {
                fail(ErrorKind::NoDevice, "cannot open {}: there is an NPU at {}, but {}; {}", node,
                     entry.bus_id, entry.problem, entry.fix);
            }
        }
    }
    fail(ErrorKind::NoDevice,
         "cannot open {}: {}; `npu doctor` lists the nodes, and the device 'sim' needs none", node,
         std::generic_category().message(error));
}

}  // namespace npu::umd
