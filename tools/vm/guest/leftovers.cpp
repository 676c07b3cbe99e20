// SPDX-License-Identifier: MIT
#include "tools/vm/guest/leftovers.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "tools/vm/guest/filesystems.hpp"

namespace npu::vm {
namespace {

// `name` is the path by which the command knew `source`. Other file systems are left out.
void send_tree(Channel& channel, const Path& source, const Path& name, dev_t device) {
    struct stat status {};
    if (lstat(source.c_str(), &status) < 0 || status.st_dev != device || S_ISSOCK(status.st_mode) ||
        S_ISFIFO(status.st_mode)) {
        return;
    }
    size_t offset = 0;
    const auto send = [&](const std::string& bytes) {
        channel.send(Kind::Leftover, name.string() + '\0' + std::to_string(status.st_mode) + '\0' +
                                         std::to_string(offset) + '\0' + bytes);
        offset += bytes.size();
    };
    send("");
    if (S_ISDIR(status.st_mode)) {
        for (const Path& entry : list(source)) {
            send_tree(channel, entry, name / entry.filename(), device);
        }
    } else if (S_ISREG(status.st_mode)) {
        const Fd file = open_file(source, O_RDONLY);
        for (std::string bytes; !(bytes = read_some(file.get())).empty();) {
            send(bytes);
        }
    }
}

void send_folder(const Plan& plan, Channel& channel, const Path& source, const Path& name) {
    const auto is_among = [](const std::vector<std::string>& paths, const Path& path) {
        return std::ranges::find(paths, path.string()) != paths.end();
    };
    struct stat status {};
    if (is_among(plan.writable, name) || stat(source.c_str(), &status) < 0) {
        return;
    }
    for (const Path& entry : list(source)) {
        const Path path = name / entry.filename();
        if (path != kOwnFolder && !is_among(plan.in_scratch, path)) {
            send_tree(channel, entry, path, status.st_dev);
        }
    }
}

}  // namespace

void send_leftovers(const Plan& plan, Channel& channel) {
    send_folder(plan, channel, kTmpChanges, "/tmp");
    send_folder(plan, channel, "/run", "/run");
    send_folder(plan, channel, "/dev/shm", "/dev/shm");
}

}  // namespace npu::vm
