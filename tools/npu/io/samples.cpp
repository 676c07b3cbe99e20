// SPDX-License-Identifier: MIT
#include "tools/npu/io/samples.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"
#include "tools/npu/io/picture.hpp"
#include "tools/npu/io/sound.hpp"
#include "tools/npu/tensors.hpp"

namespace npu::cli {
namespace {

namespace fs = std::filesystem;

bool is_sample_name(const fs::path& path) {
    const std::string extension = lower_case_extension(path);
    return is_raw_name(path) || is_picture_name(path) || is_sound_name(path) ||
           extension == ".npy" || extension == ".npz";
}

// Paths are relative to the input's folder.
struct Listing {
    std::vector<fs::path> samples;
    std::vector<fs::path> folders;
    std::vector<fs::path> others;
};

void list(const fs::path& root, const fs::path& folder, Listing& listing) {
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(root / folder, error)) {
        const fs::path name = entry.path().filename();
        if (name.native().starts_with('.') || name == "__MACOSX") {
            continue;
        }
        std::error_code ignored;
        auto& kind = entry.is_directory(ignored) ? listing.folders
                     : is_sample_name(name)      ? listing.samples
                                                 : listing.others;
        kind.push_back(folder / name);
    }
    if (error) {
        fail("cannot read {}: {}", (root / folder).string(), error.message());
    }
}

Listing list_samples(const fs::path& root) {
    Listing listing;
    list(root, "", listing);
    if (!listing.samples.empty()) {
        listing.others.insert(listing.others.end(), listing.folders.begin(), listing.folders.end());
        return listing;
    }
    // A link may lead back to a folder that has been listed.
    std::set<fs::path> seen = {fs::canonical(root)};
    for (std::size_t i = 0; i < listing.folders.size(); ++i) {
        if (const fs::path folder = listing.folders[i];
            seen.insert(fs::canonical(root / folder)).second) {
            list(root, folder, listing);
        }
    }
    return listing;
}

std::map<std::string, fs::path> files_by_name(const std::string& folder) {
    const Listing listing = list_samples(folder);
    const std::vector<fs::path>& others = listing.others;
    std::multimap<std::string, fs::path> by_stem;
    for (const fs::path& path : listing.samples) {
        by_stem.emplace(path.parent_path() / path.stem(), path);
    }
    if (by_stem.empty()) {
        fail("{} has no picture, and no .wav, .npy, .npz or .bin file", folder);
    }
    if (!others.empty()) {
        print_message(fmt::format("{}: skipping {} of another kind, such as {}", folder,
                                  others.size(),
                                  printable(std::ranges::min_element(others)->string())));
    }
    std::map<std::string, fs::path> files;
    for (const auto& [stem, path] : by_stem) {
        // cat.jpg and cat.png keep their extensions, or one's results would replace the other's.
        const std::string name = by_stem.count(stem) > 1 ? path.string() : stem;
        if (!files.emplace(name, folder / path).second) {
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
