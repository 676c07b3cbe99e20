// SPDX-License-Identifier: MIT
#include "tools/npu/io/class_index.hpp"

#include <algorithm>

#include "tools/npu/error.hpp"
#include "tools/npu/io/text.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

std::string loose_key(std::string_view name) {
    std::string key = folded(name);
    std::ranges::replace(key, '_', ' ');
    return key;
}

}  // namespace

ClassIndex::ClassIndex(std::size_t count, const std::vector<std::string>& names) : count_(count) {
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (const std::string& name = names[i]; !name.empty()) {
            exact_[name].insert(i);
            loose_[loose_key(name)].insert(i);
            // "tench" for "tench, Tinca tinca"
            loose_[loose_key(name.substr(0, name.find(", ")))].insert(i);
        }
    }
}

std::set<std::size_t> ClassIndex::called(const std::string& text) const {
    if (const auto found = exact_.find(text); found != exact_.end()) {
        return found->second;
    }
    const auto found = loose_.find(loose_key(text));
    return found != loose_.end() ? found->second : std::set<std::size_t>{};
}

bool ClassIndex::is_number(const std::string& text) const {
    return whole_number(text).value_or(count_) < count_;
}

bool ClassIndex::has(const std::string& text) const {
    return is_number(text) || !called(text).empty();
}

std::vector<std::size_t> ClassIndex::find_all(const std::vector<Entry>& entries) const {
    // Names can be numbers too, and then only the whole column can tell which it has.
    const bool all_numbers =
        std::ranges::all_of(entries, [&](const Entry& entry) { return is_number(entry.text); });
    const bool all_names = std::ranges::all_of(
        entries, [&](const Entry& entry) { return !called(entry.text).empty(); });
    std::vector<std::size_t> classes;
    for (const auto& [text, place] : entries) {
        const std::set<std::size_t> named = called(text);
        if (all_numbers && all_names && !named.contains(*whole_number(text))) {
            fail(
                "{}: '{}' is the number of one class and the name of another; for numbers, give an "
                ".npy file or leave out the labels",
                place, printable(text));
        }
        if (is_number(text) && (all_numbers || !all_names)) {
            classes.push_back(*whole_number(text));
        } else if (named.size() == 1) {
            classes.push_back(*named.begin());
        } else if (named.empty()) {
            fail(
                "{}: '{}' is not a class; give a number from 0 to {}, or a name from the file of "
                "-l",
                place, printable(text), count_ - 1);
        } else {
            fail("{}: {} classes are called '{}'; give its number", place, named.size(),
                 printable(text));
        }
    }
    return classes;
}

}  // namespace npu::cli
