// SPDX-License-Identifier: MIT
// The user's kernels, which compute a model's custom operators.
#pragma once

#include <algorithm>
#include <memory>
#include <npu/source.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace npu::kit {

// The items of a list in an option or a variable, without the empty ones.
inline std::vector<std::string> items_of(const std::string& list, char separator) {
    std::vector<std::string> items;
    std::istringstream text(list);
    for (std::string item; std::getline(text, item, separator);) {
        if (!item.empty()) {
            items.push_back(item);
        }
    }
    return items;
}

// The files are read at once, so that later compilations all see the same. Copies share them.
class KernelFiles {
public:
    KernelFiles() = default;

    // Throws if one cannot be read, or if two have different kernels of one name.
    explicit KernelFiles(const std::vector<std::string>& paths) {
        Graph together;
        for (const std::string& path : paths) {
            const Kernels& file = *files_.emplace_back(std::make_shared<const Kernels>(path));
            together.add_kernels(file);
            for (const npu_kernel_info& kernel : file.list()) {
                if (!has(kernel.name)) {
                    kernels_.push_back(kernel);
                }
            }
        }
    }

    // To a Source or a Graph.
    void add_to(auto& model) const {
        for (const auto& file : files_) {
            model.add_kernels(*file);
        }
    }

    const std::vector<npu_kernel_info>& list() const { return kernels_; }

    bool has(std::string_view name) const {
        return std::ranges::any_of(kernels_, [&](const auto& each) { return each.name == name; });
    }

private:
    std::vector<std::shared_ptr<const Kernels>> files_;
    std::vector<npu_kernel_info> kernels_;
};

}  // namespace npu::kit
