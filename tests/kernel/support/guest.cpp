// SPDX-License-Identifier: MIT
#include "tests/kernel/support/guest.hpp"

#include "tests/kernel/support/client.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace npu::test {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
    const Fd file(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), path.c_str()));
    std::string text;
    std::array<char, 4096> chunk;
    while (const int size = checked(read(file.get(), chunk.data(), chunk.size()), path.c_str())) {
        text.append(chunk.data(), size);
    }
    return text;
}

int try_write_file(const fs::path& path, std::string_view text) {
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644));
    return file.get() < 0 || write(file.get(), text.data(), text.size()) < 0 ? errno : 0;
}

void write_file(const fs::path& path, std::string_view text) {
    errno = try_write_file(path, text);
    checked(-errno, path.c_str());
}

uint64_t number_after(const std::string& text, const std::string& key) {
    const size_t start = text.find(key);
    if (start == std::string::npos) {
        throw std::runtime_error("there is no " + key + " in:\n" + text);
    }
    std::istringstream rest(text.substr(start + key.size()));
    uint64_t number = 0;
    std::string unit;
    rest >> number >> unit;
    return number << (unit == "KiB" ? 10 : unit == "MiB" ? 20 : 0);
}

void await(std::string_view what, const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + kPatience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error("gave up waiting for " + std::string(what));
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

void shell(const std::string& command) {
    if (std::system(command.c_str()) != 0) {
        throw std::runtime_error("failed: " + command);
    }
}

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr) {
        throw std::runtime_error(std::string(name) + " is not set; run this under npu-vm");
    }
    return value;
}

int repeats() {
    const char* count = std::getenv("NPU_REPEAT");
    return count != nullptr ? std::stoi(count) : 1;
}

Setting::Setting(fs::path path, std::string_view value)
    : path_(std::move(path)), previous_(read_file(path_)) {
    write_file(path_, value);
}

Setting::~Setting() {
    try_write_file(path_, previous_);
}

Setting watchdog_timeout(std::chrono::milliseconds timeout) {
    return {"/sys/module/npu/parameters/timeout_ms", std::to_string(timeout.count())};
}

Npu::Npu(std::string name, fs::path sysfs)
    : name_(std::move(name)),
      sysfs_(std::move(sysfs)),
      address_(sysfs_.filename()),
      bus_(fs::canonical(sysfs_ / "subsystem")) {}

fs::path Npu::node() const {
    const fs::directory_iterator entry(sysfs() / "accel");
    return "/dev/accel" / (entry == fs::end(entry) ? "none" : entry->path().filename());
}

fs::path Npu::debugfs() const {
    return "/sys/kernel/debug/accel/" + address_;
}

bool Npu::is_bound() const {
    // The driver's attributes are the last thing to appear.
    return fs::exists(sysfs() / "firmware_version");
}

uint64_t Npu::counter(const std::string& name) const {
    return std::stoull(read_file(sysfs() / name));
}

int Npu::try_bind() const {
    return try_write_file(bus_ / "drivers/npu/bind", address_);
}

void Npu::bind() const {
    write_file(bus_ / "drivers/npu/bind", address_);
}

void Npu::unbind() const {
    write_file(bus_ / "drivers/npu/unbind", address_);
}

void Npu::reset_function() const {
    write_file(sysfs() / "reset", "1");
}

void Npu::inject(const std::string& faults) const {
    shell("npu-vm-ctl inject " + faults + " " + name_);
}

void Npu::unplug() const {
    shell("npu-vm-ctl unplug " + name_);
    await("the device to go", [&] { return !fs::exists(sysfs()); });
}

void Npu::plug() const {
    shell("npu-vm-ctl plug " + name_);
    await("the device to be bound", [&] { return is_bound(); });
}

const Npu& npu(int index) {
    static const std::vector<Npu> devices = [] {
        variable("NPU_VM_KERNEL");
        std::vector<fs::path> folders;
        for (const auto& entry : fs::directory_iterator("/sys/class/accel")) {
            folders.push_back(fs::canonical(entry.path() / "device"));
        }
        std::ranges::sort(folders);
        return std::vector<Npu>{{"npu0", folders.at(0)}, {"npu1", folders.at(1)}};
    }();
    return devices.at(index);
}

void DriverTest::TearDown() {
    for (const int index : {0, 1}) {
        EXPECT_EQ(npu(index).counter("queues"), 0U);
        // The last reference to a dma-buf may be dropped by a worker.
        await("buffers to be freed", [&] { return npu(index).counter("memory_bytes") == 0; });
    }
}

}  // namespace npu::test
