// SPDX-License-Identifier: MIT
// Modules, the driver and device nodes: what kmod and udevd do on a real system.
#pragma once

#include "tools/vm/guest/plan.hpp"

namespace npu::vm {

void load_module(const Path& file);

// Loads npu.ko, and throws unless it has bound every NPU.
void load_driver();

// Where the driver's sections are, as lines of "NAME ADDRESS"; empty if it is not loaded.
std::string driver_sections();

// Unbinds the driver and has kmemleak, if the kernel has it, write its findings to the log.
void scan_for_leaks();

// Gives the user the accelerator, DRM and udmabuf nodes, those that appear later too.
class NodeOwner {
public:
    explicit NodeOwner(const Plan& plan);

    int fd() const { return events_.get(); }
    // Call when fd() is readable.
    void handle_event();

private:
    void give(const Path& node) const;

    Fd events_;
    uid_t user_;
    gid_t group_;
};

}  // namespace npu::vm
