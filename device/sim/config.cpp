// SPDX-License-Identifier: MIT
#include "device/sim/config.hpp"

#include <hw/kernel_core.h>
#include <hw/registers.h>
#include <sched.h>

#include <algorithm>
#include <cctype>
#include <thread>

#include "device/sim/text.hpp"

namespace npu::sim {
namespace {

constexpr std::uint64_t kMega = 1'000'000;
constexpr std::uint64_t kGiga = 1000 * kMega;
constexpr unsigned kMaxDefaultThreads = 8;

// The values that a numeric key takes.
struct Quantity {
    std::uint64_t kilo;  // what K stands for
    std::uint64_t min;
    std::uint64_t max;
    std::uint64_t step;
    std::string_view advice;
};

constexpr Quantity kSram{1024, NPU_SRAM_SIZE_MIN, NPU_SRAM_SIZE_MAX, 4096,
                         "bytes from 64K to 64M, in steps of 4K"};
constexpr Quantity kMacs{1024, 16, 1 << 20, 1, "multiply-adds a cycle from 16 to 1M"};
constexpr Quantity kClock{1000, kMega, 10 * kGiga, kMega, "hertz from 1M to 10G, in steps of 1M"};
constexpr Quantity kBandwidth{1000, kMega, 4000 * kGiga, kMega,
                              "bytes a second from 1M to 4000G, in steps of 1M"};
constexpr Quantity kCores{1000, 1, NPU_MAX_CORES, 1, "a number from 1 to 16"};
constexpr Quantity kThreads{1000, 1, 64, 1, "a number from 1 to 64"};

// A number such as 4096, 256K or 1.5G, if it is whole.
std::optional<std::uint64_t> parse_scaled(std::string_view text, std::uint64_t kilo) {
    std::uint64_t unit = 1;
    if (!text.empty()) {
        const auto suffix =
            static_cast<char>(std::toupper(static_cast<unsigned char>(text.back())));
        if (const auto power = std::string_view("KMG").find(suffix); power != text.npos) {
            text.remove_suffix(1);
            for (std::size_t i = 0; i <= power; ++i) {
                unit *= kilo;
            }
        }
    }

    std::string digits(text);
    std::size_t decimals = 0;
    if (const auto point = digits.find('.'); point != text.npos) {
        digits.erase(point, 1);
        decimals = digits.size() - point;
    }
    const auto mantissa = parse_digits(digits);
    std::uint64_t value = 0;
    if (!mantissa || __builtin_mul_overflow(*mantissa, unit, &value)) {
        return std::nullopt;
    }
    for (; decimals > 0; --decimals, value /= 10) {
        if (value % 10 != 0) {
            return std::nullopt;
        }
    }
    return value;
}

std::uint64_t parse_quantity(std::string_view key, std::string_view text, const Quantity& range) {
    const auto value = parse_scaled(text, range.kilo);
    if (!value || *value < range.min || *value > range.max || *value % range.step != 0) {
        refuse("{}={} is not valid: give {}", key, text, range.advice);
    }
    return *value;
}

Isa parse_simd(std::string_view text) {
    if (text != "on" && text != "avx2" && text != "off") {
        refuse("simd={} is not valid: give on, avx2 or off", text);
    }
    return text == "on" ? Isa::Avx512 : text == "avx2" ? Isa::Narrow : Isa::Scalar;
}

bool parse_check(std::string_view text) {
    if (text != "on" && text != "off") {
        refuse("check={} is not valid: give on or off", text);
    }
    return text == "on";
}

std::uint16_t parse_port(std::string_view text) {
    const auto port = parse_digits(text);
    if (!port || *port > UINT16_MAX) {
        refuse("gdb={} is not valid: give a port up to 65535, or 0 for any free one", text);
    }
    return *port;
}

TraceConfig parse_trace(std::string_view text) {
    TraceConfig trace;
    for (const std::string_view name : split(text, '+')) {
        if (name == "all") {
            trace = {true, true, true};
        } else if (name == "commands") {
            trace.commands = true;
        } else if (name == "mailbox") {
            trace.mailbox = true;
        } else if (name == "firmware") {
            trace.firmware = true;
        } else {
            refuse("trace={} is not valid: give all, or commands, mailbox and firmware joined by +",
                   text);
        }
    }
    return trace;
}

unsigned default_threads() {
    cpu_set_t cpus;
    const bool known = sched_getaffinity(0, sizeof(cpus), &cpus) == 0;
    const unsigned available = known ? CPU_COUNT(&cpus) : std::thread::hardware_concurrency();
    return std::clamp(available, 1U, kMaxDefaultThreads);
}

void apply(Config& config, std::string_view key, std::string_view value) {
    EngineConfig& engines = config.engines;
    if (key == "sram") {
        engines.sram_bytes = parse_quantity(key, value, kSram);
    } else if (key == "macs") {
        engines.macs_per_cycle = parse_quantity(key, value, kMacs);
    } else if (key == "clock") {
        engines.clock_hz = parse_quantity(key, value, kClock);
    } else if (key == "bandwidth") {
        engines.bandwidth_bytes_per_second = parse_quantity(key, value, kBandwidth);
    } else if (key == "cores") {
        engines.cores = parse_quantity(key, value, kCores);
    } else if (key == "check") {
        engines.checks_kernels = parse_check(value);
    } else if (key == "threads") {
        engines.threads = parse_quantity(key, value, kThreads);
    } else if (key == "simd") {
        engines.simd = parse_simd(value);
    } else if (key == "trace") {
        config.trace = parse_trace(value);
    } else if (key == "gdb") {
        config.gdb_port = parse_port(value);
    } else if (key == "fault") {
        extend_fault_plan(config.faults, value);
    } else {
        refuse(
            "unknown key '{}': use sram, macs, cores, clock, bandwidth, threads, simd, check, "
            "trace, gdb or fault",
            key);
    }
}

}  // namespace

Config parse_config(std::string_view text) {
    Config config;
    config.engines = {.sram_bytes = 2 << 20,
                      .macs_per_cycle = 2048,
                      .clock_hz = kGiga,
                      .bandwidth_bytes_per_second = 16 * kGiga,
                      .threads = default_threads(),
                      .simd = Isa::Avx512};

    for (const std::string_view setting : split(text, ',')) {
        if (setting.empty()) {
            continue;
        }
        const std::size_t equals = setting.find('=');
        if (equals == setting.npos) {
            refuse("'{}' is not key=value: commas separate keys, and + joins the values of one",
                   setting);
        }
        apply(config, setting.substr(0, equals), setting.substr(equals + 1));
    }
    return config;
}

}  // namespace npu::sim
