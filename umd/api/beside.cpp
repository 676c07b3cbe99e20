// SPDX-License-Identifier: MIT
#include "umd/api/beside.hpp"

#include <algorithm>
#include <filesystem>

#include "umd/common/error.hpp"
#include "umd/common/os.hpp"

namespace npu::umd {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& file, const fs::path& folder) {
    return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

SharedBytes read_beside(const std::string& model_path, const std::string& name) {
    const auto refuse = [&](std::string_view why) {
        fail(ErrorKind::InvalidModel, "its data is in '{}', which {}", name, why);
    };
    const fs::path relative(name);
    if (relative.is_absolute() || std::ranges::count(relative, fs::path("..")) != 0 ||
        name.find('\0') != std::string::npos) {
        refuse("is outside the model's folder");
    }
    std::error_code error;
    const fs::path folder = fs::absolute(model_path, error).parent_path();
    const fs::path file = fs::canonical(folder / relative, error);
    if (error) {
        fail(ErrorKind::Io, "cannot read {}: {}", (folder / relative).string(), error.message());
    }
    if (!is_within(file, fs::canonical(folder, error)) &&
        !is_within(file, fs::canonical(model_path, error).parent_path())) {
        refuse("leads outside the model's folder");
    }
    if (!fs::is_regular_file(file, error)) {
        refuse("is not a regular file");
    }
    return SharedBytes::own(read_file(file));
}

}  // namespace npu::umd
