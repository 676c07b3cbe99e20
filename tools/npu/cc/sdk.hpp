// SPDX-License-Identifier: MIT
#pragma once

#include <filesystem>
#include <vector>

#include "tools/npu/io/signal_hold.hpp"

namespace npu::cli {

// A private folder with the SDK that is built into this program. It is removed with this object,
// and a signal does not end the process before that.
class SdkFolder {
public:
    SdkFolder();
    SdkFolder(const SdkFolder&) = delete;
    SdkFolder& operator=(const SdkFolder&) = delete;
    ~SdkFolder();

    // The SDK's files have the names that they have in the checkout. Others may be added.
    std::filesystem::path operator/(const std::filesystem::path& name) const {
        return path_ / name;
    }

    const std::vector<std::filesystem::path>& runtime_sources() const { return runtime_sources_; }

private:
    void unpack();
    void remove() const;

    SignalHold hold_;
    std::filesystem::path path_;
    std::vector<std::filesystem::path> runtime_sources_;
};

}  // namespace npu::cli
