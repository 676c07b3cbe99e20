// SPDX-License-Identifier: MIT
#include "umd/program/cache.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include <fmt/ranges.h>
#include "umd/common/error.hpp"
#include "umd/common/log.hpp"
#include "umd/common/os.hpp"
#include "umd/common/unique_fd.hpp"
#include "umd/program/container.hpp"

// The linker's name for the ELF header of the object that this code is in.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace npu::umd {
namespace {

namespace fs = std::filesystem;
using ByteView = std::span<const std::byte>;

constexpr std::uint64_t kMaxBytes = std::uint64_t{1} << 30;
constexpr std::size_t kMaxEntries = 1000;
constexpr std::time_t kAbandonedAfterSeconds = 3600;

// An entry is KEY.program, and holds a container followed by the key, which ties it to its name.
constexpr std::size_t kKeyDigits = 32;
constexpr std::string_view kEntrySuffix = ".program";
constexpr std::string_view kUnfinishedSuffix = ".unfinished-";

// The linker's hash of the library's contents, so any change to the compiler changes it.
ByteView build_id() {
    const auto* base = reinterpret_cast<const std::byte*>(&__ehdr_start);
    const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(base + __ehdr_start.e_phoff),
                             __ehdr_start.e_phnum);
    for (const ElfW(Phdr) & segment : segments) {
        const auto aligned = [&](std::size_t at) {
            return (at + segment.p_align - 1) & -segment.p_align;
        };
        // A shared library is linked at address 0, which is where its header is.
        const std::byte* notes = base + segment.p_vaddr;
        for (std::size_t at = 0; segment.p_type == PT_NOTE && at < segment.p_memsz;) {
            const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
            const std::size_t content = aligned(at + sizeof *note + note->n_namesz);
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == sizeof ELF_NOTE_GNU &&
                std::memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0) {
                return {notes + content, note->n_descsz};
            }
            at = aligned(content + note->n_descsz);
        }
    }
    return {};
}

fs::path variable(const char* name) {
    const char* value = ::secure_getenv(name);
    return value != nullptr ? value : "";
}

// Empty if there is to be no cache.
fs::path configured_folder() {
    if (const fs::path chosen = variable("NPU_CACHE"); !chosen.empty()) {
        return chosen == "off" ? fs::path() : chosen;
    }
    for (const fs::path& home : {variable("XDG_CACHE_HOME"), variable("HOME") / ".cache"}) {
        if (home.is_absolute()) {
            return home / "npu-stack/programs";
        }
    }
    return {};
}

ByteView bytes_in(const std::string& text) {
    return std::as_bytes(std::span(text));
}

std::string hash_of(ByteView bytes) {
    return fmt::format("{:016x}", fmt::join(digest_of(bytes), ""));
}

void write_all(const UniqueFd& file, ByteView bytes) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(file.get(), bytes.data(), bytes.size());
        if (count < 0 && errno != EINTR) {
            fail_with_errno(errno, "cannot write");
        }
        bytes = bytes.subspan(std::max<ssize_t>(count, 0));
    }
}

void write_entry(const UniqueFd& file, const CacheKey& key, const Program& program) {
    const std::vector<std::byte> container = write_container(program);
    // A write past the process's own limit would raise SIGXFSZ.
    rlimit limit{};
    ::getrlimit(RLIMIT_FSIZE, &limit);
    if (container.size() + kKeyDigits > std::min<std::uint64_t>(kMaxBytes, limit.rlim_cur)) {
        fail(ErrorKind::Io, "the program is too large");
    }
    write_all(file, container);
    write_all(file, bytes_in(key.digits));
}

// Another process may get in between the two steps, but then with the same bytes.
void give_name(const UniqueFd& file, const fs::path& path) {
    const std::string link = fmt::format("/proc/self/fd/{}", file.get());
    ::unlink(path.c_str());
    if (::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0) {
        fail_with_errno(errno, "cannot name the entry");
    }
}

// The folder may hold the user's own files too, so only names of our making are touched.
void trim(const fs::path& folder) {
    struct Entry {
        std::pair<std::time_t, long> used;
        std::uint64_t size;
        fs::path path;
    };
    std::vector<Entry> entries;
    for (const fs::path& path : fs::directory_iterator(folder)) {
        const std::string name = path.filename();
        struct stat status {};
        if (name.find_first_not_of("0123456789abcdef") != kKeyDigits ||
            ::lstat(path.c_str(), &status) != 0) {
            continue;
        }
        const std::string_view suffix = std::string_view(name).substr(kKeyDigits);
        if (suffix == kEntrySuffix) {
            entries.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                               static_cast<std::uint64_t>(status.st_size),
                               path});
        } else if (suffix.starts_with(kUnfinishedSuffix) &&
                   status.st_mtime + kAbandonedAfterSeconds < std::time(nullptr)) {
            ::unlink(path.c_str());
        }
    }
    std::ranges::sort(entries, std::greater(), &Entry::used);
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        total += entries[i].size;
        if (total > kMaxBytes || i >= kMaxEntries) {
            ::unlink(entries[i].path.c_str());
        }
    }
}

}  // namespace

std::optional<ProgramCache> ProgramCache::from_environment() {
    fs::path folder = configured_folder();
    const ByteView compiler = build_id();
    if (folder.empty() || compiler.empty()) {
        debug("cache off{}", compiler.empty() ? ": the library has no build id" : "");
        return std::nullopt;
    }
    return ProgramCache(std::move(folder), compiler);
}

CacheKey ProgramCache::key(ByteView model, std::span<const std::string> options,
                           ByteView target) const {
    // Hashes have one length, so no two lists of parts run together into the same text.
    std::string parts = hash_of(compiler_) + hash_of(target) + hash_of(model);
    for (const std::string& option : options) {
        parts += hash_of(bytes_in(option));
    }
    return {hash_of(bytes_in(parts))};
}

fs::path ProgramCache::path_of(const CacheKey& key) const {
    return folder_ / (key.digits + std::string(kEntrySuffix));
}

std::optional<Program> ProgramCache::find(const CacheKey& key) const {
    const fs::path path = path_of(key);
    if (std::error_code ignored; !fs::is_regular_file(path, ignored)) {
        debug("cache miss: {}", path.string());
        return std::nullopt;
    }
    try {
        SharedBytes entry = SharedBytes::own(read_file(path));
        if (entry.bytes.size() < kKeyDigits ||
            !std::ranges::equal(entry.bytes.last(kKeyDigits), bytes_in(key.digits))) {
            fail(ErrorKind::InvalidModel, "it does not end with its key");
        }
        entry.bytes = entry.bytes.first(entry.bytes.size() - kKeyDigits);
        Program program = std::get<Program>(read_container(entry));
        ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
        debug("cache hit: {}", path.string());
        return program;
    } catch (const std::exception& error) {
        debug("cache miss: {} is damaged: {}", path.string(), error.what());
        return std::nullopt;
    }
}

void ProgramCache::store(const CacheKey& key, const Program& program) const {
    std::string unfinished = folder_ / fmt::format("{}{}XXXXXX", key.digits, kUnfinishedSuffix);
    std::error_code ignored;
    fs::create_directories(folder_, ignored);
    // Only its owner can read the file, which suits a private model's weights. Where the file
    // system allows, it has no name until it is whole, so that an interrupted process leaves
    // nothing.
    UniqueFd file(::open(folder_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
    const bool nameless = static_cast<bool>(file);
    if (!nameless) {
        file = UniqueFd(::mkostemp(unfinished.data(), O_CLOEXEC));
    }
    if (!file) {
        const std::error_code error(errno, std::generic_category());
        debug("not cached: cannot write in {}: {}", folder_.string(), error.message());
        return;
    }
    try {
        write_entry(file, key, program);
        if (nameless) {
            give_name(file, path_of(key));
        } else {
            fs::rename(unfinished, path_of(key));
        }
        trim(folder_);
    } catch (const std::exception& error) {
        ::unlink(unfinished.c_str());
        debug("not cached: {}", error.what());
    }
}

}  // namespace npu::umd
