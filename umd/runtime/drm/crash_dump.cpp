// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/crash_dump.hpp"

#include <uapi/drm/npu_coredump.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ctime>

#include "umd/common/error.hpp"
#include "umd/runtime/drm/drm_queue.hpp"
#include "umd/runtime/failure.hpp"

namespace npu::umd {
namespace {

using Bytes = std::span<const std::byte>;

Bytes take(Bytes& rest, std::size_t size) {
    if (rest.size() < size) {
        fail(ErrorKind::InvalidModel, "the crash dump is truncated or damaged");
    }
    return std::exchange(rest, rest.subspan(size)).first(size);
}

template <typename Record>
Record take(Bytes& rest) {
    Record record;
    std::memcpy(&record, take(rest, sizeof(record)).data(), sizeof(record));
    return record;
}

// Firmware and other users' processes wrote this text, so it must not steer the terminal.
std::string printable(std::span<const char> characters) {
    std::string text(characters.begin(), std::ranges::find(characters, '\0'));
    std::ranges::replace_if(
        text, [](char c) { return c != '\n' && (c < ' ' || c > '~'); }, '?');
    return text;
}

std::string describe_time(std::uint64_t nanoseconds) {
    const auto seconds = static_cast<std::time_t>(nanoseconds / 1'000'000'000);
    std::tm parts{};
    std::array<char, 64> text{};
    std::strftime(text.data(), text.size(), "%F %T UTC", ::gmtime_r(&seconds, &parts));
    return text.data();
}

std::string describe_registers(Bytes payload) {
    std::string text = "\nRegisters\n";
    while (!payload.empty()) {
        const auto entry = take<npu_dump_register>(payload);
        text += fmt::format("  {:#06x}  {:<24}{:#010x}\n", entry.offset, printable(entry.name),
                            entry.value);
    }
    return text;
}

std::string describe_jobs(Bytes payload) {
    constexpr std::array kPriorities = {"low", "normal", "high", "unknown"};
    std::string text = payload.empty() ? "\nJobs\n  none\n" : "\nJobs\n";
    while (!payload.empty()) {
        const auto job = take<npu_dump_job>(payload);
        text += fmt::format(
            "  {}: job {} of {} (pid {}, client {}), queue {}, {} priority\n"
            "    {} bytes of commands at {:#x}, {} regions at {:#x}, {} bytes of SRAM, "
            "budget {} cycles\n",
            (job.flags & NPU_DUMP_JOB_RUNNING) != 0 ? "running" : "waiting", job.seqno,
            printable(job.comm), job.pid, job.client_id, job.queue,
            kPriorities[std::min<std::size_t>(job.priority, kPriorities.size() - 1)],
            job.stream_size, job.stream_address, job.region_count, job.regions_address,
            job.sram_size, job.cycle_budget);
    }
    return text;
}

std::string describe_log(Bytes payload) {
    const std::string log =
        printable({reinterpret_cast<const char*>(payload.data()), payload.size()});
    std::string text = "\nFirmware log\n";
    for (std::size_t start = 0; start < log.size();) {
        const std::size_t end = std::min(log.find('\n', start), log.size());
        text += fmt::format("  {}\n", log.substr(start, end - start));
        start = end + 1;
    }
    return text;
}

}  // namespace

std::string describe_crash_dump(Bytes dump) {
    constexpr std::uint64_t kMagic = NPU_DUMP_MAGIC;
    if (dump.size() < sizeof(kMagic) || std::memcmp(dump.data(), &kMagic, sizeof(kMagic)) != 0) {
        fail(ErrorKind::InvalidModel, "not a crash dump of the npu driver");
    }
    const auto header = take<npu_dump_header>(dump);
    if (header.version != NPU_DUMP_VERSION) {
        fail(ErrorKind::Unsupported, "the crash dump has version {}, and this release reads {}",
             header.version, NPU_DUMP_VERSION);
    }
    std::string text = fmt::format(
        "Crash dump of the NPU at {}\n  Time      {}\n  Firmware  {}.{}\n  Seen      {}\n"
        "  Job error {}\n",
        printable(header.device), describe_time(header.time_ns), header.firmware_major,
        header.firmware_minor, printable(header.reason), describe(from_drm_cause(header.cause)));
    while (!dump.empty()) {
        const auto section = take<npu_dump_section>(dump);
        const Bytes payload =
            take(dump, (std::size_t{section.size} + 7) / 8 * 8).first(section.size);
        switch (section.type) {
        case NPU_DUMP_REGISTERS: text += describe_registers(payload); break;
        case NPU_DUMP_JOBS: text += describe_jobs(payload); break;
        case NPU_DUMP_FIRMWARE_LOG: text += describe_log(payload); break;
        default: break;
        }
    }
    return text;
}

}  // namespace npu::umd
