// SPDX-License-Identifier: MIT
// The programs that a plug-in keeps on the device, by what they were compiled for.
#pragma once

#include <cstddef>
#include <iterator>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace npu::kit {

// Drops the entry that was used least recently. Any thread may use it. Entries are made and
// destroyed without its lock, since either may wait for another lock, such as Python's.
template <typename Entry>
class Cache {
public:
    using Pointer = std::shared_ptr<const Entry>;

    explicit Cache(std::size_t capacity) : capacity_(capacity) {}

    // The entry for `key`. If there is none, `make()` returns it, after room has been made. It
    // is kept unless `is_reusable` says otherwise.
    template <typename Make>
    Pointer get(std::string_view key, Make make, bool (*is_reusable)(const Entry&) = nullptr) {
        if (Pointer known = find(key)) {
            return known;
        }
        keep_only(capacity_ - 1);
        Pointer made = std::make_shared<Entry>(make());
        const std::scoped_lock lock(mutex_);
        if (!places_.contains(key) && (is_reusable == nullptr || is_reusable(*made))) {
            entries_.emplace_front(key, made);
            places_.emplace(entries_.front().first, entries_.begin());
        }
        return made;
    }

    void clear() { keep_only(0); }

private:
    using Entries = std::list<std::pair<std::string, Pointer>>;

    Pointer find(std::string_view key) {
        const std::scoped_lock lock(mutex_);
        const auto found = places_.find(key);
        if (found == places_.end()) {
            return nullptr;
        }
        entries_.splice(entries_.begin(), entries_, found->second);
        return found->second->second;
    }

    void keep_only(std::size_t count) {
        Entries dropped;
        const std::scoped_lock lock(mutex_);
        while (entries_.size() > count) {
            places_.erase(entries_.back().first);
            dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
        }
    }

    std::size_t capacity_;
    std::mutex mutex_;
    Entries entries_;  // the latest used first
    std::unordered_map<std::string_view, typename Entries::iterator> places_;
};

}  // namespace npu::kit
