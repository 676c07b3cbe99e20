// SPDX-License-Identifier: MIT
#include "umd/api/options.hpp"

#include <hw/registers.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "umd/api/boundary.hpp"
#include "umd/api/model_handles.hpp"
#include "umd/graph/kernel/library.hpp"

namespace npu::umd {
namespace {

std::optional<std::int64_t> to_count(std::string_view text) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() || value < 0) {
        return std::nullopt;
    }
    return value;
}

void set_input_shape(Options& options, std::string_view value) {
    const std::size_t equals = value.rfind('=');
    const bool named = equals != std::string_view::npos;
    ShapeRange range;
    // A scalar has no extents.
    const bool is_scalar = named && equals + 1 == value.size();
    for (std::size_t start = named ? equals + 1 : 0; start <= value.size() && !is_scalar;) {
        const std::size_t end = std::min(value.find_first_of("x,", start), value.size());
        const std::string_view extent = value.substr(start, end - start);
        const std::size_t dots = extent.find("..");
        const auto least = to_count(extent.substr(0, dots));
        const auto most = dots == extent.npos ? least : to_count(extent.substr(dots + 2));
        if (!least || !most || *least > *most) {
            fail(ErrorKind::InvalidArgument,
                 "bad input shape '{}': write NAME=1x224x224x3, or for a range NAME=1x1..512",
                 value);
        }
        range.least.push_back(*least);
        range.most.push_back(*most);
        start = end + 1;
    }
    options.import.input_shapes.emplace_back(named ? value.substr(0, equals) : "0", range);
}

void set_signature(Options& options, std::string_view name) {
    options.import.signature = name;
}

void set_loop_limit(Options& options, std::string_view value) {
    const auto passes = to_count(value);
    expect(passes && *passes > 0 && *passes <= INT32_MAX,
           "bad loop limit '{}': give passes from 1 to {}", value, INT32_MAX);
    options.import.loop_limit = passes;
}

void add_output(Options& options, std::string_view name) {
    options.import.outputs.emplace_back(name);
}

void add_kernels(Options& options, std::string_view path) {
    add_library(options.import.kernels, read_kernels(std::string(path)));
}

void set_sram(Options& options, std::string_view value) {
    const char unit = value.empty() ? '\0' : value.back();
    const int shift = unit == 'K' || unit == 'k' ? 10 : unit == 'M' || unit == 'm' ? 20 : 0;
    const auto count = to_count(value.substr(0, value.size() - (shift > 0 ? 1 : 0)));
    if (!count || *count > (NPU_SRAM_SIZE_MAX >> shift) || (*count << shift) < kMinSramBytes) {
        fail(ErrorKind::InvalidArgument, "bad SRAM size '{}': give bytes from {}K to {}M", value,
             kMinSramBytes >> 10, NPU_SRAM_SIZE_MAX >> 20);
    }
    options.sram_bytes = *count << shift;
}

void disable_pass(Options& options, std::string_view name) {
    const auto passes = optional_passes();
    if (std::ranges::find(passes, name) == passes.end()) {
        std::string known;
        for (const std::string_view pass : passes) {
            known += fmt::format(" {}", pass);
        }
        fail(ErrorKind::InvalidArgument, "unknown pass '{}'; these can be disabled:{}", name,
             known);
    }
    options.compile.disabled_passes.emplace(name);
}

void dump_passes(Options& options, std::string_view folder_name) {
    options.compile.dump = [folder = std::filesystem::path(folder_name), number = 0](
                               std::string_view pass, const std::string& text) mutable {
        std::error_code ignored;
        std::filesystem::create_directories(folder, ignored);
        const auto path = folder / fmt::format("{:02}-{}.txt", number++, pass);
        if (!(std::ofstream(path) << text << std::flush)) {
            fail(ErrorKind::Io, "cannot write {}", path.string());
        }
    };
}

bool is_on(std::string_view value, std::string_view name = "the switch") {
    std::string word(value);
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::tolower(c); });
    constexpr std::array<std::string_view, 8> kOffThenOn{"0", "off", "false", "no",
                                                         "1", "on",  "true",  "yes"};
    const auto* found = std::ranges::find(kOffThenOn, word);
    if (found == kOffThenOn.end()) {
        fail(ErrorKind::InvalidArgument, "{} is '{}'; give on or off, or 1 or 0", name, value);
    }
    return found - kOffThenOn.begin() >= 4;
}

const char* variable_or_off(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr && *text != '\0' ? text : "off";
}

template <bool CompileOptions::*kField>
void set_switch(Options& options, std::string_view value) {
    options.compile.*kField = is_on(value);
}

void keep_unsupported(Options& options, std::string_view value) {
    options.import.keep_unsupported = is_on(value);
}

template <WeightFormat CompileOptions::*kField>
void set_weight_format(Options& options, std::string_view value) {
    constexpr std::pair<std::string_view, WeightFormat> kFormats[] = {
        {"off", {}},
        {"8", {8, false}},
        {"8-linear", {8, false}},
        {"8-clipped", {8, true}},
        {"4", {4, false}},
        {"4-linear", {4, false}},
        {"4-clipped", {4, true}},
    };
    for (const auto& [name, format] : kFormats) {
        if (name == value) {
            options.compile.*kField = format;
            return;
        }
    }
    fail(ErrorKind::InvalidArgument,
         "bad weight format '{}': give 8, 4, 8-clipped, 4-clipped or off", value);
}

struct Key {
    std::string_view name;
    void (*apply)(Options&, std::string_view value);
};

constexpr std::array kKeys = {
    Key{"input_shape", set_input_shape},
    Key{"output_tensor", add_output},
    Key{"signature", set_signature},
    Key{"loop_limit", set_loop_limit},
    Key{"keep_unsupported", keep_unsupported},
    Key{"kernels", add_kernels},
    Key{"sram", set_sram},
    Key{"disable_pass", disable_pass},
    Key{"dump_passes", dump_passes},
    Key{"fp16_compute", set_switch<&CompileOptions::fp16_compute>},
    Key{"fp16_outputs", set_switch<&CompileOptions::fp16_outputs>},
    Key{"compress_weights", set_switch<&CompileOptions::compress_weights>},
    Key{"share_weights", set_switch<&CompileOptions::share_weights>},
    Key{"conv_weights", set_weight_format<&CompileOptions::convolution_weights>},
    Key{"fc_weights", set_weight_format<&CompileOptions::fully_connected_weights>},
};

}  // namespace

Options parse_options(const char* const* list) {
    Options options;
    options.compile.verify = is_on(variable_or_off("NPU_VERIFY"), "NPU_VERIFY");
    for (; list != nullptr && *list != nullptr; ++list) {
        const std::string_view option = *list;
        const std::size_t equals = option.find('=');
        const auto* key = std::ranges::find(kKeys, option.substr(0, equals), &Key::name);
        if (key == kKeys.end() || equals == std::string_view::npos) {
            std::string known;
            for (const Key& each : kKeys) {
                known += fmt::format(" {}=", each.name);
            }
            fail(ErrorKind::InvalidArgument, "unknown option '{}'; the options are{}", option,
                 known);
        }
        key->apply(options, option.substr(equals + 1));
        if (key->apply != add_kernels) {
            options.given.emplace_back(option);
        }
    }
    return options;
}

}  // namespace npu::umd

using namespace npu::umd;

npu_status npu_parse_switch(const char* name, const char* text, int* on) {
    return guarded(
        [&] { *required(on, "on") = is_on(required(text, "text"), required(name, "name")); });
}

npu_status npu_get_strict(int* on) {
    return npu_parse_switch("NPU_STRICT", variable_or_off("NPU_STRICT"), on);
}
