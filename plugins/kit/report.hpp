// SPDX-License-Identifier: MIT
// What a plug-in tells its user: above all, what was left to the CPU.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <map>
#include <mutex>
#include <npu/npu.hpp>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace npu::kit {

inline void say(const std::string& line) {
    std::fputs(("npu: " + line + "\n").c_str(), stderr);
}

class Stopwatch {
public:
    double milliseconds() const {
        return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
    }

private:
    using Clock = std::chrono::steady_clock;
    Clock::time_point start_ = Clock::now();
};

// The operators that run on the CPU, by kind and reason. Any thread may use it.
class Fallbacks {
public:
    struct Entry {
        std::string kind;
        std::string reason;
        std::string label;  // that names the first such operator in its model, if any
        std::size_t count = 0;
    };

    // Returns whether it is the first of its kind with that reason.
    bool add(const std::string& kind, const std::string& reason, const std::string& label = "") {
        const std::scoped_lock lock(mutex_);
        const auto [place, is_new] = places_.try_emplace({kind, reason}, entries_.size());
        if (is_new) {
            entries_.push_back({kind, reason, label});
        }
        ++entries_[place->second].count;
        return is_new;
    }

    void clear() {
        const std::scoped_lock lock(mutex_);
        entries_.clear();
        places_.clear();
    }

    // In the order in which they first came.
    std::vector<Entry> entries() const {
        const std::scoped_lock lock(mutex_);
        return entries_;
    }

    std::size_t count() const {
        std::size_t total = 0;
        for (const Entry& entry : entries()) {
            total += entry.count;
        }
        return total;
    }

    // Such as "Atan, NonZero, ...".
    std::string kinds(std::size_t most) const {
        std::set<std::string> seen;
        std::string text;
        for (const Entry& entry : entries()) {
            if (seen.insert(entry.kind).second && seen.size() <= most) {
                text += (text.empty() ? "" : ", ") + entry.kind;
            }
        }
        return seen.size() > most ? text + ", ..." : text;
    }

    // For each entry, a line break and then "  2 x KIND: REASON" or "  LABEL and 1 more: REASON".
    std::string lines(std::size_t most = SIZE_MAX) const {
        const std::vector<Entry> all = entries();
        std::string text;
        for (std::size_t i = 0; i < std::min(all.size(), most); ++i) {
            const auto& [kind, reason, label, count] = all[i];
            text += "\n  ";
            text += label.empty() ? std::to_string(count) + " x " + kind : label;
            if (!label.empty() && count > 1) {
                text += " and " + std::to_string(count - 1) + " more";
            }
            text += ": " + reason;
        }
        return all.size() > most ? text + "\n  and others, which verbose=1 lists" : text;
    }

    // What strict mode does: throws, unless there are none.
    void forbid(std::size_t most_lines = SIZE_MAX) const {
        if (const std::string list = lines(most_lines); !list.empty()) {
            throw Error(NPU_ERROR_UNSUPPORTED,
                        ("strict mode is on, and these would run on the CPU:" + list).c_str());
        }
    }

private:
    mutable std::mutex mutex_;
    std::vector<Entry> entries_;
    std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

}  // namespace npu::kit
