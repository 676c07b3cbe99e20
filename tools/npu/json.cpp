// SPDX-License-Identifier: MIT
#include <nlohmann/json.hpp>

#include "tools/npu/profile/report.hpp"
#include "tools/npu/reports.hpp"

namespace npu::cli {
namespace {

using Json = nlohmann::ordered_json;

// Names come from files, and need not be UTF-8.
std::string dump(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json json_of(const npu_counters& counters) {
    return {{"jobs", counters.jobs},
            {"modelled_cycles", counters.modelled_cycles},
            {"macs", counters.macs},
            {"bytes_read", counters.bytes_read},
            {"bytes_written", counters.bytes_written}};
}

Json with_label(Json entry, const std::string& label) {
    if (!label.empty()) {
        entry["label"] = label;
    }
    return entry;
}

Json json_of(const Tensor& output, const std::vector<RankedClass>& classes) {
    Json json = {
        {"name", output.name}, {"type", traits_of(output.type).name}, {"shape", output.shape}};
    for (const RankedClass& best : classes) {
        json["top"].push_back(
            with_label({{"index", best.index}, {"score", best.score}}, best.label));
    }
    return json;
}

Json json_of(const Detection& found) {
    const auto [top, left, bottom, right] = found.box;
    const Json box = {{"left", left}, {"top", top}, {"right", right}, {"bottom", bottom}};
    return with_label({{"index", found.index}, {"score", found.score}, {"box", box}}, found.label);
}

void add_results(Json& json, const SampleReport& sample) {
    if (sample.truth) {
        json["truth"] = *sample.truth;
    }
    if (!sample.error.empty()) {
        json["error"] = sample.error;
        return;
    }
    json["outputs"] = Json::array();
    for (std::size_t i = 0; i < sample.outputs.size(); ++i) {
        json["outputs"].push_back(json_of(sample.outputs[i], sample.classes[i]));
    }
    if (sample.detections) {
        json["detections"] = Json::array();
        for (const Detection& found : *sample.detections) {
            json["detections"].push_back(json_of(found));
        }
    }
    for (const Segment& segment : sample.segments) {
        json["segments"].push_back(
            with_label({{"index", segment.index}, {"share", segment.share}}, segment.label));
    }
}

Json json_of(const Profile& profile, const npu_node_profile& figures, Json json = Json::object()) {
    json.update({{"modelled_cycles", figures.cycles},
                 {"modelled_ms", 1e3 * profile.seconds(figures.cycles)},
                 {"macs", figures.macs},
                 {"mac_use", profile.mac_use(figures)},
                 {"bytes_read", figures.bytes_read},
                 {"bytes_written", figures.bytes_written},
                 {"sram_bytes", figures.sram_bytes},
                 {"dma_cycles", figures.dma_cycles},
                 {"mac_cycles", figures.mac_cycles},
                 {"vector_cycles", figures.vector_cycles},
                 {"core_cycles", figures.core_cycles},
                 {"bound", bound_name(figures.bound)}});
    return json;
}

void add_totals(Json& json, const Profile& profile) {
    json["configuration"] = {
        {"sram_bytes", profile.device.sram_bytes},
        {"macs_per_cycle", profile.device.macs_per_cycle},
        {"kernel_cores", profile.device.kernel_cores},
        {"clock_hz", profile.device.clock_hz},
        {"bandwidth_bytes_per_second", profile.device.bandwidth_bytes_per_second}};
    json["total"] = json_of(profile, profile.total);
}

}  // namespace

std::string json_string(const std::string& text) {
    return dump(text);
}

std::string to_json(const RunReport& report) {
    Json json = {{"device", report.device}, {"counters", json_of(report.counters)}};
    if (!report.signature.empty()) {
        json["signature"] = report.signature;
    }
    if (const auto& accuracy = report.accuracy) {
        json["accuracy"] = accuracy->share();
        json["correct"] = accuracy->correct;
    }
    for (const SampleReport& sample : report.samples) {
        Json& place =
            sample.name.empty() ? json : json["samples"].emplace_back(Json{{"name", sample.name}});
        add_results(place, sample);
    }
    return dump(json);
}

std::string to_json(const BenchReport& report) {
    return dump({{"device", report.device},
                 {"runs", report.runs},
                 {"median_ms", report.median_ms},
                 {"min_ms", report.min_ms},
                 {"p99_ms", report.p99_ms},
                 {"first_ms", report.first_ms},
                 {"counters", json_of(report.counters)}});
}

std::string to_json(const ProfileReport& report) {
    Json json = {{"device", report.device},
                 {"host_ms", report.host_ms ? Json(*report.host_ms) : Json()}};
    add_totals(json, report.profile);
    Json& layers = json["layers"] = Json::array();
    for (const NodeProfile& layer : report.profile.layers) {
        Json& entry = layers.emplace_back(
            json_of(report.profile, layer.figures, {{"kind", layer.kind}, {"name", layer.name}}));
        for (const auto& [file, line, cycles] : layer.lines) {
            entry["lines"].push_back({{"file", file}, {"line", line}, {"core_cycles", cycles}});
        }
    }
    for (const auto& [settings, profile, error] : report.sweep) {
        Json& point = json["sweep"].emplace_back(Json{{"settings", settings}});
        if (profile) {
            add_totals(point, *profile);
        } else {
            point["error"] = error;
        }
    }
    return dump(json);
}

std::string to_json(const npu_device_info& info) {
    return dump({{"device", info.name},
                 {"library_version", npu_version()},
                 {"firmware_version", info.firmware_version},
                 {"command_set_version", info.command_set_version},
                 {"sram_bytes", info.sram_bytes},
                 {"macs_per_cycle", info.macs_per_cycle},
                 {"kernel_cores", info.kernel_cores},
                 {"clock_hz", info.clock_hz},
                 {"bandwidth_bytes_per_second", info.bandwidth_bytes_per_second},
                 {"dma_buf", (info.capabilities & NPU_CAPABILITY_DMA_BUF) != 0},
                 {"sync", (info.capabilities & NPU_CAPABILITY_SYNC) != 0}});
}

std::string to_json(const UsageReport& report) {
    Json list = Json::array();
    for (const DeviceUsage& device : report.devices) {
        Json processes = Json::array();
        for (const ProcessUsage& process : device.processes) {
            processes.push_back({{"pid", process.pid},
                                 {"user", process.user},
                                 {"command", process.command},
                                 {"load_percent", process.load.percent},
                                 {"jobs_per_second", process.load.jobs_per_second},
                                 {"jobs", process.load.jobs},
                                 {"memory_bytes", process.load.memory_bytes}});
        }
        list.push_back({{"device", device.node},
                        {"bus_id", device.bus_id},
                        {"power", device.power},
                        {"load_percent", device.load.percent},
                        {"jobs_per_second", device.load.jobs_per_second},
                        {"jobs", device.load.jobs},
                        {"failed_jobs", device.failed_jobs},
                        {"cancelled_jobs", device.cancelled_jobs},
                        {"queue_aborts", device.queue_aborts},
                        {"engine_resets", device.engine_resets},
                        {"firmware_reloads", device.firmware_reloads},
                        {"memory_bytes", device.load.memory_bytes},
                        {"processes", std::move(processes)}});
    }
    return dump({{"time", report.time}, {"devices", std::move(list)}});
}

}  // namespace npu::cli
