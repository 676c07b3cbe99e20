// SPDX-License-Identifier: MIT
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

namespace npu::pytorch {

// Keeps what was used lately: when the newer of two generations is full, the older one goes.
template <typename Entry>
class ProgramCache {
public:
    using Pointer = std::shared_ptr<const Entry>;

    Pointer find(const std::string& key) {
        const std::lock_guard lock(mutex_);
        if (const auto found = newer_.find(key); found != newer_.end()) {
            return found->second;
        }
        auto node = older_.extract(key);
        return node ? add_locked(key, std::move(node.mapped())) : nullptr;
    }

    Pointer add(const std::string& key, Pointer entry) {
        const std::lock_guard lock(mutex_);
        return add_locked(key, std::move(entry));
    }

private:
    static constexpr std::size_t kGeneration = 1024;

    Pointer add_locked(const std::string& key, Pointer entry) {
        if (newer_.size() >= kGeneration) {
            older_ = std::exchange(newer_, {});
        }
        return newer_[key] = std::move(entry);
    }

    std::mutex mutex_;
    std::unordered_map<std::string, Pointer> newer_;
    std::unordered_map<std::string, Pointer> older_;
};

}  // namespace npu::pytorch
