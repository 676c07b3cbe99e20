// SPDX-License-Identifier: MIT
#include "tools/npu/io/sample_index.hpp"

#include <algorithm>
#include <filesystem>

#include "tools/npu/io/text.hpp"

namespace npu::cli {
namespace {

// A spreadsheet makes 7 of 007, and NumPy 7.0e+00.
std::string loose_key(const std::string& text) {
    const auto number = whole_number(text);
    return number ? std::to_string(*number) : folded(text);
}

// "a/b/c", "b/c" and "c".
std::vector<std::string> endings_of(const std::string& path) {
    std::vector<std::string> endings = {path};
    for (std::size_t at = path.find('/'); at != path.npos; at = path.find('/', at + 1)) {
        endings.push_back(path.substr(at + 1));
    }
    return endings;
}

}  // namespace

SampleIndex::SampleIndex(const std::vector<Sample>& samples) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
        const std::string& name = samples[i].name;
        depths_.push_back(std::ranges::count(name, '/'));
        if (!name.empty()) {
            add_path(name, i);
        }
        for (const std::string& file : samples[i].files) {
            const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
            const std::string stem = path.parent_path() / path.stem();
            // Any other file serves every sample.
            if (samples.size() == 1 || stem.ends_with('/' + name) || file.ends_with('/' + name)) {
                add_path(path, i);
                add_path(stem, i);
            }
        }
    }
}

void SampleIndex::add_path(const std::string& path, std::size_t sample) {
    const auto add = [sample](Keys& keys, const std::string& key) {
        if (auto& entry = keys.emplace(key, sample).first->second; entry != sample) {
            entry.reset();
        }
    };
    for (const std::string& ending : endings_of(path)) {
        add(exact_, ending);
        add(loose_, loose_key(ending));
    }
}

std::optional<SampleIndex::Match> SampleIndex::find(std::string text) const {
    std::ranges::replace(text, '\\', '/');
    const std::vector<std::string> endings =
        endings_of(std::filesystem::path(text).lexically_normal());
    for (const bool exact : {true, false}) {
        for (std::size_t i = 0; i < endings.size(); ++i) {
            const Keys& keys = exact ? exact_ : loose_;
            const auto found = keys.find(exact ? endings[i] : loose_key(endings[i]));
            const std::size_t depth = endings.size() - 1 - i;
            // dog/1.png is not cat/1.png.
            if (found != keys.end() && found->second &&
                (i == 0 || depth >= depths_[*found->second])) {
                return Match{*found->second, 2 * depth + (exact ? 1 : 0)};
            }
        }
    }
    return std::nullopt;
}

}  // namespace npu::cli
