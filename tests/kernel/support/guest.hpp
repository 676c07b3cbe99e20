// SPDX-License-Identifier: MIT
// The machine that the tests run on: two NPUs in a guest of npu-vm, as root.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace npu::test {

// How long anything may take before it counts as never.
inline constexpr std::chrono::seconds kPatience{120};

std::string read_file(const std::filesystem::path& path);
// Returns errno, or 0.
int try_write_file(const std::filesystem::path& path, std::string_view text);
void write_file(const std::filesystem::path& path, std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// The number that follows `key` in `text`, in bytes if it has a unit of memory.
uint64_t number_after(const std::string& text, const std::string& key);

// Polls `condition`, and throws if it never holds.
void await(std::string_view what, const std::function<bool()>& condition);
void shell(const std::string& command);
// Throws if npu-vm has not set it.
std::string variable(const char* name);
// How often to repeat a fault: NPU_REPEAT, or once.
int repeats();

// Changes a file of sysfs or debugfs until the end of the scope.
class Setting {
public:
    Setting(std::filesystem::path path, std::string_view value);
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;
    ~Setting();

private:
    std::filesystem::path path_;
    std::string previous_;
};

Setting watchdog_timeout(std::chrono::milliseconds timeout);

// One of the guest's NPUs. Its node's name may change each time that it is bound.
class Npu {
public:
    Npu(std::string name, std::filesystem::path sysfs);

    const std::string& address() const { return address_; }
    const std::filesystem::path& sysfs() const { return sysfs_; }
    bool is_pci() const { return bus_.filename() == "pci"; }
    std::filesystem::path node() const;
    std::filesystem::path debugfs() const;
    bool is_bound() const;
    uint64_t counter(const std::string& name) const;

    int try_bind() const;
    void bind() const;
    void unbind() const;
    void reset_function() const;
    void inject(const std::string& faults) const;
    void unplug() const;
    void plug() const;

private:
    std::string name_;
    std::filesystem::path sysfs_;
    std::string address_;
    std::filesystem::path bus_;
};

const Npu& npu(int index);

inline constexpr const char* kNoHotPlug = "the platform bus has no hot-plug";

// Fails a test that leaves a queue or a buffer behind in the driver.
class DriverTest : public testing::Test {
protected:
    void TearDown() override;
};

}  // namespace npu::test
