// SPDX-License-Identifier: MIT
#include "umd/runtime/device.hpp"

#include <pthread.h>

#include <atomic>
#include <cstdlib>

#include <unistd.h>
#include "umd/common/error.hpp"
#include "umd/common/log.hpp"
#include "umd/runtime/drm/discovery.hpp"
#include "umd/runtime/drm/drm_backend.hpp"
#include "umd/runtime/queue.hpp"
#include "umd/runtime/sim/sim_backend.hpp"

namespace npu::umd {
namespace {

// Rises in the child of each fork(), and costs no system call to read.
unsigned process_generation() {
    static unsigned forks = 0;
    [[maybe_unused]] static const int registered =
        ::pthread_atfork(nullptr, nullptr, [] { ++forks; });
    return forks;
}

std::string new_shared_spec() {
    static std::atomic<unsigned> opened;
    return fmt::format("shared:{}.{}", ::getpid(), ++opened);
}

std::string_view environment(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::unique_ptr<Backend> open_sim(std::string_view settings) {
    return open_sim_backend(fmt::format("{},{}", environment("NPU_SIM"), settings));
}

std::unique_ptr<Backend> open_backend(std::string_view spec) {
    if (spec.empty()) {
        spec = environment("NPU_DEVICE");
    }
    if (spec.empty() || spec == "auto") {
        for (const DeviceEntry& entry : list_nodes()) {
            if (!entry.node.empty()) {
                return open_drm_backend(entry.node);
            }
            debug("passing over the NPU at {}: {}", entry.bus_id, entry.problem);
        }
        return open_sim("");
    }
    if (spec == "sim") {
        return open_sim("");
    }
    if (constexpr std::string_view prefix = "sim:"; spec.starts_with(prefix)) {
        return open_sim(spec.substr(prefix.size()));
    }
    if (spec.find('/') == std::string_view::npos) {
        fail(ErrorKind::InvalidArgument,
             "unknown device '{}': use auto, sim or a node's path, such as /dev/accel/accel0",
             spec);
    }
    return open_drm_backend(std::string(spec));
}

}  // namespace

Device::Device(std::string_view spec)
    : generation_(process_generation()),
      shared_spec_(new_shared_spec()),
      backend_(open_backend(spec)),
      allocator_(*backend_) {
    debug("opened {}: firmware {}, {} bytes of SRAM", info().name, info().firmware_version,
          info().sram_bytes);
}

bool Device::is_inherited() const {
    return generation_ != process_generation();
}

void Device::require_own() const {
    if (is_inherited()) {
        fail(ErrorKind::InvalidArgument,
             "an NPU device, with its models and sessions, does not survive fork(); make a new "
             "one in this process, or start it with spawn");
    }
}

void Device::retire_jobs() {
    const std::lock_guard lock(mutex_);
    for (Queue* queue : queues_) {
        queue->retire_jobs();
    }
}

WorkCounters Device::counters() {
    const std::lock_guard lock(mutex_);
    WorkCounters total = of_past_queues_;
    for (Queue* queue : queues_) {
        total += queue->counters();
    }
    return total;
}

void Device::attach(Queue& queue) {
    const std::lock_guard lock(mutex_);
    queues_.push_back(&queue);
}

void Device::detach(Queue& queue) {
    const std::lock_guard lock(mutex_);
    std::erase(queues_, &queue);
    of_past_queues_ += queue.counters();
}

}  // namespace npu::umd
