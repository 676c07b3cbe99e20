// SPDX-License-Identifier: MIT
#include "tools/vm/guest/filesystems.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "tools/vm/guest/file_ports.hpp"

namespace npu::vm {
namespace {

namespace fs = std::filesystem;

void mount_at(const Path& place, const char* type, const std::string& options = "",
              const std::string& source = "none", unsigned long flags = 0) {
    fs::create_directories(place);
    const std::string what = std::string("mount ") + type + " on " + place.string();
    check(mount(source.c_str(), place.c_str(), type, flags, options.c_str()), what);
}

void mount_export(const Plan& plan, const std::string& tag, const Path& place, bool writable) {
    std::string options = "version=9p2000.L,msize=512000,cache=";
    options += writable ? "mmap" : "loose";
    Fd socket;
    if (plan.file_ports) {
        socket = connect_to_export(tag);
        const std::string number = std::to_string(socket.get());
        options += ",noxattr,trans=fd,rfdno=" + number + ",wfdno=" + number;
    } else {
        options += ",trans=virtio";
    }
    mount_at(place, "9p", options, tag, writable ? 0 : MS_RDONLY);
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

void bind_mount(const Path& source, const Path& place) {
    const std::string what = "mount " + source.string() + " on " + place.string();
    check(mount(source.c_str(), place.c_str(), nullptr, MS_BIND, nullptr), what);
}

// Another system lies over what the host shows, which keeps its paths.
Path mount_root(const Plan& plan) {
    Path host = "/host";
    mount_export(plan, "root", host, false);
    if (plan.layers.empty()) {
        return host;
    }
    mount_export(plan, "system", "/system", false);
    std::string layers = "lowerdir=";
    for (size_t i = 0; i < plan.layers.size(); ++i) {
        // Its own name may have the option's punctuation in it.
        const std::string layer = "/layer" + std::to_string(i);
        fs::create_directory(layer);
        bind_mount("/system" + plan.layers[i], layer);
        layers += layer + ":";
    }
    mount_at("/merged", "overlay", layers + host.string(), "none", MS_RDONLY);
    return "/merged";
}

void make_scratch_folder(const Path& folder) {
    fs::create_directories(folder);
    fs::permissions(folder, fs::perms::all | fs::perms::sticky_bit);
}

// Programs must be able to write in /tmp, and still see what the host shows there.
void mount_scratch_over_tmp() {
    const Path work = kTmpChanges.parent_path() / "work";
    make_scratch_folder(kTmpChanges);
    fs::create_directories(work);
    mount_at("/tmp", "overlay",
             "lowerdir=/tmp,upperdir=" + kTmpChanges.string() + ",workdir=" + work.string());
}

bool is_mounted(const Path& place) {
    struct statx status {};
    return statx(AT_FDCWD, place.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

// The host's files stay read-only in a scratch folder, so that a write to them is refused.
void show_in_scratch(const std::vector<std::string>& paths) {
    const Path host = kOwnFolder / "host";
    fs::create_directory(host);
    bind_mount("/", host);
    for (const Path place : paths) {
        if (is_mounted(place)) {
            continue;
        }
        const Path source = host / place.relative_path();
        const fs::file_status status = fs::symlink_status(source);
        const bool present = fs::exists(fs::symlink_status(place));
        if (fs::is_symlink(status) && !present) {
            fs::copy_symlink(source, place);
        } else if (fs::is_directory(status) && place != kOwnFolder) {
            fs::create_directory(place);
            bind_mount(source, place);
        } else if (fs::is_regular_file(status)) {
            if (!present) {
                const std::ofstream made(place);
            }
            bind_mount(source, place);
        }
    }
    check(umount2(host.c_str(), MNT_DETACH), "unmount " + host.string());
}

// The host's would give its name and its neighbours' addresses.
void cover_network_files() {
    for (const Path& file : list(kOwnFolder / "etc")) {
        if (const Path place = "/etc" / file.filename(); fs::exists(place)) {
            bind_mount(file, place);
        } else if (fs::is_symlink(place)) {
            // A resolver's daemon keeps the file in /run, where only another file system's is no
            // leftover.
            const Path target = ("/etc" / fs::read_symlink(place)).lexically_normal();
            if (target.string().starts_with("/run/")) {
                fs::create_directories(target.parent_path());
                const std::ofstream made(target);
                mount_at(kOwnFolder / "covers", "tmpfs");
                fs::copy_file(file, kOwnFolder / "covers/file");
                bind_mount(kOwnFolder / "covers/file", target);
            }
        }
    }
}

}  // namespace

void mount_kernel_filesystems(const Path& root) {
    mount_at(root / "dev", "devtmpfs");
    mount_at(root / "proc", "proc");
    mount_at(root / "sys", "sysfs");
}

void follow_host(const std::vector<std::string>& in_scratch, bool changed) {
    const Fd lock = open_file(kOwnFolder, O_RDONLY);
    check(flock(lock.get(), LOCK_EX), "wait for another command's mounts");
    if (changed) {
        // A mount would keep a file as it was.
        for (const Path place : in_scratch) {
            if (is_mounted(place) && !fs::is_directory(place)) {
                check(umount2(place.c_str(), MNT_DETACH), "unmount " + place.string());
                if (place.parent_path() != "/tmp") {
                    fs::remove(place);
                }
            }
        }
        // An overlay holds on to what is below it, which so goes only in a second round.
        for (int round = 0; round < 2; ++round) {
            write_file("/proc/sys/vm/drop_caches", "3");
        }
    }
    if (!std::ranges::all_of(in_scratch, is_mounted)) {
        show_in_scratch(in_scratch);
    }
}

void enter_host_root(const Plan& plan) {
    const Path host = mount_root(plan);
    mount_kernel_filesystems(host);
    mount_at(host / "run", "tmpfs", "mode=1777");
    fs::copy(kOwnFolder, host / kOwnFolder.relative_path(),
             fs::copy_options::recursive | fs::copy_options::copy_symlinks);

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
    make_scratch_folder(kOwnFolder / "tmp");
    mount_scratch_over_tmp();
    show_in_scratch(plan.in_scratch);
    cover_network_files();
    for (size_t i = 0; i < plan.writable.size(); ++i) {
        mount_export(plan, "rw" + std::to_string(i), plan.writable[i], true);
    }
}

}  // namespace npu::vm
