// SPDX-License-Identifier: MIT
#include "tools/npu/io/samples.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

bool is_sample_name(const fs::path& path) {
    constexpr std::array kExtensions = {".bmp", ".png", ".jpg", ".jpeg", ".npy"};
    return is_raw_name(path) || std::ranges::count(kExtensions, lower_case_extension(path)) > 0;
}

std::map<std::string, fs::path> files_by_name(const std::string& folder) {
    std::multimap<std::string, fs::path> by_stem;
    std::vector<std::string> others;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
        const fs::path& path = entry.path();
        if (path.filename().native().starts_with('.')) {
            continue;
        }
        if (is_sample_name(path)) {
            by_stem.emplace(path.stem(), path);
        } else {
            others.push_back(path.filename());
        }
    }
    if (error) {
        fail("cannot read {}: {}", folder, error.message());
    }
    if (by_stem.empty()) {
        fail("{} has no .bmp, .png, .jpg, .npy or .bin file", folder);
    }
    if (!others.empty()) {
        print_message(fmt::format("{}: skipping {} of another kind, such as {}", folder,
                                  others.size(), *std::ranges::min_element(others)));
    }
    std::map<std::string, fs::path> files;
    for (const auto& [stem, path] : by_stem) {
        // cat.jpg and cat.png keep their extensions, or one's results would replace the other's.
        const std::string name = by_stem.count(stem) > 1 ? path.filename().string() : stem;
        if (!files.emplace(name, path).second) {
            fail("{} has two samples that would be called {}; rename one", folder, name);
        }
    }
    return files;
}

}  // namespace

std::vector<Sample> find_samples(const std::vector<std::string>& inputs) {
    std::map<std::string, Sample> by_name;
    std::vector<std::size_t> folders;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
        std::error_code ignored;
        if (fs::is_directory(inputs[input], ignored)) {
            folders.push_back(input);
            for (const auto& [name, path] : files_by_name(inputs[input])) {
                by_name.try_emplace(name, Sample{name, inputs}).first->second.files[input] = path;
            }
        }
    }
    if (folders.empty()) {
        return {{"", inputs}};
    }
    std::vector<Sample> samples;
    for (auto& [name, sample] : by_name) {
        for (const std::size_t input : folders) {
            if (sample.files[input] == inputs[input]) {
                fail("{} has no file for the sample {}", inputs[input], name);
            }
        }
        samples.push_back(std::move(sample));
    }
    return samples;
}

}  // namespace npu::cli
