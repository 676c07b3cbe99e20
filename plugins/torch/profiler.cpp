// SPDX-License-Identifier: MIT
// Gives torch.profiler each job as a kernel, linked to the operator that submitted it.
// An older PyTorch has no place for this, and uses markers.cpp.
#if __has_include(<torch/csrc/profiler/standalone/privateuse1_profiler.h>)

// As PyTorch was built.
#define USE_KINETO
#define KINETO_NAMESPACE libkineto
#define FMT_HEADER_ONLY

#include <libkineto.h>
#include <output_base.h>
#include <torch/csrc/profiler/standalone/privateuse1_profiler.h>
#include <unistd.h>

#include <array>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime.hpp"

namespace npu::pytorch {
namespace {

using libkineto::ActivityType;
using Types = std::set<ActivityType>;

// A trace has a row for each process, and no process has this id.
constexpr std::int32_t kDevice = 0;

constexpr std::array kCounters{std::pair("modelled_cycles", &npu_counters::modelled_cycles),
                               std::pair("macs", &npu_counters::macs),
                               std::pair("bytes_read", &npu_counters::bytes_read),
                               std::pair("bytes_written", &npu_counters::bytes_written)};

// The profiler's ids of the operators that this thread is in.
thread_local std::vector<std::uint64_t> callers;

struct Record {
    JobRecord job;
    std::uint64_t caller;
    pid_t thread;
};

// Not in the session, which may end while another thread submits.
struct Log {
    std::mutex mutex;
    std::vector<Record> records;
};

Log& log() {
    static auto* const instance = new Log;
    return *instance;
}

void note_job(const JobRecord& job) {
    const std::lock_guard lock(log().mutex);
    log().records.push_back({job, callers.empty() ? 0 : callers.back(), gettid()});
}

std::vector<Record> take_records() {
    const std::lock_guard lock(log().mutex);
    return std::exchange(log().records, {});
}

class Session final : public libkineto::IActivityProfilerSession {
public:
    void start() override {
        take_records();
        toggleCollectionDynamic(true);
    }

    void stop() override {
        toggleCollectionDynamic(false);
        records_ = take_records();
    }

    void toggleCollectionDynamic(bool on) override { Runtime::observe(on ? note_job : nullptr); }

    void pushCorrelationId(std::uint64_t id) override { callers.push_back(id); }

    void popCorrelationId() override {
        if (!callers.empty()) {
            callers.pop_back();
        }
    }

    void processTrace(libkineto::ActivityLogger& logger) override {
        processTrace(
            logger, [](std::int32_t) { return nullptr; }, 0, 0);
    }

    void processTrace(libkineto::ActivityLogger& logger, libkineto::getLinkedActivityCallback find,
                      std::int64_t /*start*/, std::int64_t /*end*/) override {
        for (const auto& [job, caller, thread] : records_) {
            const auto* linked = find(static_cast<std::int32_t>(caller));
            // This keeps the wait out of the operator's own time on the CPU.
            auto wait = activity(ActivityType::PRIVATEUSE1_RUNTIME, "npu_fence_wait", job);
            wait.device = getpid();
            wait.resource = wait.threadId = thread;
            wait.flow.start = 1;
            wait.linked = linked;
            logger.handleGenericActivity(wait);

            auto kernel = activity(ActivityType::CONCURRENT_KERNEL,
                                   linked != nullptr ? "job of " + linked->name() : "job", job);
            kernel.device = kDevice;
            kernel.linked = linked;
            for (const auto& [name, counter] : kCounters) {
                kernel.addMetadata(name, job.after.*counter - job.before.*counter);
            }
            logger.handleGenericActivity(kernel);
        }
    }

    std::unique_ptr<libkineto::DeviceInfo> getDeviceInfo() override {
        return std::make_unique<libkineto::DeviceInfo>(
            libkineto::DeviceInfo{kDevice, libkineto::kExceedMaxPid, "NPU", "NPU 0"});
    }

    std::vector<libkineto::ResourceInfo> getResourceInfos() override {
        return {{.id = 0, .sortIndex = 0, .deviceId = kDevice, .name = "queue"}};
    }

    std::vector<std::string> errors() override { return {}; }
    std::unique_ptr<libkineto::CpuTraceBuffer> getTraceBuffer() override { return nullptr; }

private:
    libkineto::GenericTraceActivity activity(ActivityType type, const std::string& name,
                                             const JobRecord& job) const {
        static const auto* const span = new libkineto::TraceSpan(0, 0, "NPU");
        libkineto::GenericTraceActivity result(*span, type, name);
        result.startTime = std::chrono::nanoseconds(job.start.time_since_epoch() + epoch_).count();
        result.endTime = std::chrono::nanoseconds(job.end.time_since_epoch() + epoch_).count();
        result.flow.id = static_cast<std::uint32_t>(job.number);
        result.flow.type = libkineto::kLinkAsyncCpuGpu;
        result.id = static_cast<std::int32_t>(job.number);
        return result;
    }

    std::vector<Record> records_;
    // From our clock to the trace's.
    std::chrono::nanoseconds epoch_ =
        std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
};

class Profiler final : public libkineto::IActivityProfiler {
public:
    const std::string& name() const override { return name_; }
    const Types& availableActivities() const override { return types_; }

    std::unique_ptr<libkineto::IActivityProfilerSession> configure(
        const Types& types, const libkineto::Config& /*config*/) override {
        return types.contains(ActivityType::CONCURRENT_KERNEL) ? std::make_unique<Session>()
                                                               : nullptr;
    }

    std::unique_ptr<libkineto::IActivityProfilerSession> configure(
        std::int64_t /*start*/, std::int64_t /*duration*/, const Types& types,
        const libkineto::Config& config) override {
        return configure(types, config);
    }

private:
    std::string name_ = "npu";
    Types types_{ActivityType::PRIVATEUSE1_RUNTIME, ActivityType::CONCURRENT_KERNEL};
};

REGISTER_PRIVATEUSE1_PROFILER(Profiler);

}  // namespace
}  // namespace npu::pytorch

#endif
