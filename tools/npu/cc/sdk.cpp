// SPDX-License-Identifier: MIT
#include "tools/npu/cc/sdk.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

// Each file is its name and then its text, both ended by a zero. The last name is empty.
asm(".pushsection .rodata\n"
    "built_in_sdk: .include \"" NPU_SDK_ASSEMBLY
    "\"\n"
    ".byte 0\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char built_in_sdk[];

namespace npu::cli {

namespace fs = std::filesystem;

SdkFolder::SdkFolder() {
    const char* chosen = std::getenv("TMPDIR");
    const fs::path parent = fs::absolute(chosen != nullptr && *chosen != '\0' ? chosen : "/tmp");
    std::string name = parent / "npu-cc-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
        fail("cannot create a folder in {}: {}; set TMPDIR", parent.string(), std::strerror(errno));
    }
    path_ = fs::canonical(name);
    try {
        unpack();
    } catch (...) {
        remove();
        throw;
    }
}

SdkFolder::~SdkFolder() {
    remove();
}

void SdkFolder::unpack() {
    for (const char* next = built_in_sdk; *next != '\0';) {
        const std::string_view name = next;
        const std::string_view text = next + name.size() + 1;
        next += name.size() + text.size() + 2;

        const fs::path file = path_ / name;
        create_folder(file.parent_path());
        write_file(file, text);
        if (file.extension() == ".c") {
            runtime_sources_.push_back(file);
        }
    }
}

void SdkFolder::remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

}  // namespace npu::cli
