// SPDX-License-Identifier: MIT
// What npu-vm asks of this boot. It leaves each field in /plan, as a file of null-terminated words.
#pragma once

#include <sys/types.h>

#include "tools/vm/guest/system.hpp"

namespace npu::vm {

// The files that npu-vm brings into the guest, and the socket that npu-vm-ctl talks to.
inline const Path kOwnFolder = "/run/npu-vm";
inline const Path kControlSocket = kOwnFolder / "control";

struct Plan {
    static Plan read();

    std::vector<std::string> modules;  // in the order of loading, the driver apart
    std::string host_name;
    std::vector<std::string> in_scratch;  // what the host shows at the top of the scratch folders
    std::vector<std::string> writable;    // folder N has the 9p tag "rwN"; parents come first
    // Folders of the export "system" that make the root, the uppermost first. With none, the
    // host's own system is the root.
    std::vector<std::string> layers;
    bool file_ports;  // the exports are reached through file_ports.hpp
    bool network;
    bool load_driver;
    uid_t user;  // of the devices
    gid_t group;
};

}  // namespace npu::vm
