// SPDX-License-Identifier: MIT
#include "tools/vm/guest/filesystems.hpp"

#include <sys/mount.h>
#include <unistd.h>

namespace npu::vm {
namespace {

namespace fs = std::filesystem;

const std::string kNineP = "trans=virtio,version=9p2000.L,msize=512000,";

void mount_at(const Path& place, const char* type, const std::string& options = "",
              const std::string& source = "none", unsigned long flags = 0) {
    fs::create_directories(place);
    const std::string what = std::string("mount ") + type + " on " + place.string();
    check(mount(source.c_str(), place.c_str(), type, flags, options.c_str()), what);
}

// A kernel of the user's own need not have all of these.
void mount_optional_filesystems() {
    mount("none", "/sys/kernel/debug", "debugfs", 0, nullptr);
    mount("none", "/sys/kernel/tracing", "tracefs", 0, nullptr);
    if (mount("none", "/sys/fs/cgroup", "cgroup2", 0, nullptr) == 0 &&
        read_file("/sys/fs/cgroup/cgroup.controllers").find("memory") != std::string::npos) {
        write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
    }
}

// Programs must be able to write in /tmp, and still see what the host has there.
void mount_scratch_over_tmp() {
    const Path layers = kOwnFolder / "tmp";
    fs::create_directories(layers / "upper");
    fs::create_directories(layers / "work");
    fs::permissions(layers / "upper", fs::perms::all | fs::perms::sticky_bit);
    mount_at("/tmp", "overlay",
             "lowerdir=/tmp,upperdir=" + (layers / "upper").string() +
                 ",workdir=" + (layers / "work").string());
}

}  // namespace

void mount_kernel_filesystems(const Path& root) {
    mount_at(root / "dev", "devtmpfs");
    mount_at(root / "proc", "proc");
    mount_at(root / "sys", "sysfs");
}

void enter_host_root(const Plan& plan) {
    const Path host = "/host";
    mount_at(host, "9p", kNineP + "cache=loose", "root", MS_RDONLY);
    mount_kernel_filesystems(host);
    mount_at(host / "run", "tmpfs", "mode=1777");
    fs::copy(kOwnFolder, host / kOwnFolder.relative_path(), fs::copy_options::recursive);

    fs::current_path(host);
    check(mount(".", "/", nullptr, MS_MOVE, nullptr), "move the root");
    check(chroot("."), "change the root");

    mount_at("/dev/pts", "devpts", "ptmxmode=0666");
    mount_at("/dev/shm", "tmpfs");
    fs::create_symlink("/proc/self/fd", "/dev/fd");
    fs::create_symlink("fd/0", "/dev/stdin");
    fs::create_symlink("fd/1", "/dev/stdout");
    fs::create_symlink("fd/2", "/dev/stderr");
    mount_optional_filesystems();
    mount_scratch_over_tmp();
    for (size_t i = 0; i < plan.writable.size(); ++i) {
        mount_at(plan.writable[i], "9p", kNineP + "cache=mmap", "rw" + std::to_string(i));
    }
}

}  // namespace npu::vm
