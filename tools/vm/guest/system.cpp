// SPDX-License-Identifier: MIT
#include "tools/vm/guest/system.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <stdexcept>
#include <system_error>

namespace npu::vm {

long check(long result, const std::string& what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), "cannot " + what);
    }
    return result;
}

void Fd::close() {
    if (fd_ >= 0) {
        ::close(std::exchange(fd_, -1));
    }
}

Fd open_file(const Path& path, int flags) {
    const std::string what = "open " + path.string();
    return {::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY), what};
}

std::string read_some(int fd) {
    static std::array<char, 65536> buffer;
    const long size = TEMP_FAILURE_RETRY(::read(fd, buffer.data(), buffer.size()));
    return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

void read_exactly(int fd, void* data, size_t size) {
    for (size_t done = 0; done < size;) {
        const long part =
            TEMP_FAILURE_RETRY(::read(fd, static_cast<char*>(data) + done, size - done));
        if (part <= 0) {
            throw std::runtime_error("the port to npu-vm has closed");
        }
        done += part;
    }
}

void write_all(int fd, std::string_view data) {
    while (!data.empty()) {
        const long size = TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size()));
        data.remove_prefix(check(size, "write"));
    }
}

std::string read_file(const Path& path) {
    const Fd file = open_file(path, O_RDONLY);
    std::string text;
    for (std::string part; !(part = read_some(file.get())).empty();) {
        text += part;
    }
    return text;
}

void write_file(const Path& path, std::string_view data) {
    const Fd file = open_file(path, O_WRONLY);
    const std::string what = "write " + path.string();
    check(::write(file.get(), data.data(), data.size()), what);
}

std::vector<Path> list(const Path& folder) {
    std::error_code missing;
    return {std::filesystem::directory_iterator(folder, missing), {}};
}

std::vector<std::string> split_words(std::string_view text) {
    std::vector<std::string> words;
    for (size_t end; (end = text.find('\0')) != text.npos; text.remove_prefix(end + 1)) {
        words.emplace_back(text.substr(0, end));
    }
    return words;
}

}  // namespace npu::vm
