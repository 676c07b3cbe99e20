// SPDX-License-Identifier: MIT
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

namespace npu::umd {

// Finds objects that others keep alive. Thread-safe.
template <typename Key, typename Object>
class Directory {
public:
    // If there is none, `make()` gives it.
    template <typename Make>
    std::shared_ptr<Object> get(const Key& key, Make make) {
        const std::lock_guard lock(mutex_);
        if (entries_.size() > 2 * kept_) {
            std::erase_if(entries_, [](const auto& entry) { return entry.second.expired(); });
            kept_ = entries_.size();
        }
        std::weak_ptr<Object>& entry = entries_[key];
        std::shared_ptr<Object> object = entry.lock();
        if (!object) {
            entry = object = make();
        }
        return object;
    }

    // The one with the greatest key that is not above this one, or null.
    std::shared_ptr<Object> at_or_below(const Key& key) {
        const std::lock_guard lock(mutex_);
        for (auto entry = entries_.lower_bound(key); entry != entries_.end();
             entry = entries_.erase(entry)) {
            if (std::shared_ptr<Object> object = entry->second.lock()) {
                return object;
            }
        }
        return nullptr;
    }

private:
    std::mutex mutex_;
    std::map<Key, std::weak_ptr<Object>, std::greater<>> entries_;
    std::size_t kept_ = 0;  // by the last sweep
};

}  // namespace npu::umd
