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
        std::unique_lock lock(mutex_);
        if (const auto found = newer_.find(key); found != newer_.end()) {
            return found->second;
        }
        const auto node = older_.extract(key);
        lock.unlock();
        return node ? add(key, node.mapped()) : nullptr;
    }

    Pointer add(const std::string& key, const Pointer& entry) {
        // It outlives the lock, since destroying an entry may wait for Python's.
        Generation dropped;
        const std::lock_guard lock(mutex_);
        if (newer_.size() >= kGenerationSize) {
            dropped = std::exchange(older_, std::exchange(newer_, {}));
        }
        return newer_.try_emplace(key, entry).first->second;
    }

private:
    using Generation = std::unordered_map<std::string, Pointer>;
    static constexpr std::size_t kGenerationSize = 1024;

    std::mutex mutex_;
    Generation newer_;
    Generation older_;
};

}  // namespace npu::pytorch
