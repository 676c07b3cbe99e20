// SPDX-License-Identifier: MIT
#include "tools/npu/cc/clang.hpp"

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "tools/npu/cc/process.hpp"
#include "tools/npu/error.hpp"
#include "tools/npu/io/files.hpp"

namespace npu::cli {
namespace {

// sdk/kernels.cmake looks for the same.
constexpr int kOldest = 19;
constexpr int kNewestTried = 40;

// 0 if there is none.
int number_after(std::string_view text, std::string_view label) {
    int number = 0;
    if (const std::size_t at = text.find(label); at != std::string_view::npos) {
        std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
    }
    return number;
}

struct Versions {
    int clang = 0;
    int linker = 0;  // of the lld that this clang runs

    bool suit() const { return clang >= kOldest && linker >= kOldest; }
};

Versions versions_of(const std::string& clang, const std::filesystem::path& scratch) {
    write_file(scratch, "");
    Process(
        {clang, "-v", "--target=riscv32-unknown-elf", "-fuse-ld=lld", "-nostdlib", "-Wl,--version"},
        scratch)
        .succeeds();
    const std::vector<std::byte> text = read_file(scratch);
    return {number_after(as_text(text), "clang version "), number_after(as_text(text), "LLD ")};
}

std::string fault_of(const Versions& versions) {
    if (versions.clang == 0) {
        return "is no clang that can be run";
    }
    if (versions.clang < kOldest) {
        return fmt::format("is version {}", versions.clang);
    }
    return versions.linker == 0 ? "has no lld" : fmt::format("has lld {}", versions.linker);
}

[[noreturn]] void refuse(const std::string& reason) {
    fail(
        "kernels need clang and lld {0} or later, and {1}; install Debian's or Ubuntu's clang-{0} "
        "and lld-{0}, or set NPU_CLANG to such a clang",
        kOldest, reason);
}

}  // namespace

std::string find_clang(const std::filesystem::path& scratch) {
    if (const char* chosen = std::getenv("NPU_CLANG"); chosen != nullptr && *chosen != '\0') {
        if (const Versions versions = versions_of(chosen, scratch); !versions.suit()) {
            refuse(fmt::format("NPU_CLANG={} {}", chosen, fault_of(versions)));
        }
        return chosen;
    }
    const Versions plain = versions_of("clang", scratch);
    std::string reason = plain.clang == 0 ? "PATH has no such clang" : "clang " + fault_of(plain);
    const int to_beat = plain.suit() ? plain.clang : kOldest - 1;
    for (int version = kNewestTried; version > to_beat; --version) {
        std::string name = fmt::format("clang-{}", version);
        const Versions versions = versions_of(name, scratch);
        if (versions.suit()) {
            return name;
        }
        if (versions.clang != 0) {
            reason = fmt::format("{} {}", name, fault_of(versions));
        }
    }
    if (!plain.suit()) {
        refuse(reason);
    }
    return "clang";
}

}  // namespace npu::cli
