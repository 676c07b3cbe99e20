// SPDX-License-Identifier: MIT
#include "umd/runtime/sim/sim_backend.hpp"

#include <hw/commands.h>
#include <hw/mmu.h>
#include <hw/registers.h>

#include <algorithm>

#include "umd/common/error.hpp"
#include "umd/runtime/sim/driver.hpp"
#include "umd/runtime/sim/firmware_image.hpp"
#include "umd/runtime/sim/page_table.hpp"

namespace npu::umd {
namespace {

constexpr std::uint64_t kMaxBufferBytes = std::uint64_t{16} << 30;
constexpr std::uint32_t kMaxWaits = 256;

[[noreturn]] void fail_without_kernel(const char* what) {
    fail(ErrorKind::Unsupported,
         "the in-process device has no {}; that needs a node, such as the one in npu-vm", what);
}

struct Settings {
    std::string firmware;
    std::string config;
};

Settings parse_settings(std::string_view text) {
    Settings settings;
    while (!text.empty()) {
        const std::string_view item = text.substr(0, text.find(','));
        text.remove_prefix(std::min(item.size() + 1, text.size()));
        if (constexpr std::string_view key = "firmware="; item.starts_with(key)) {
            settings.firmware = item.substr(key.size());
        } else if (!item.empty()) {
            settings.config += fmt::format("{}{}", settings.config.empty() ? "" : ",", item);
        }
    }
    return settings;
}

// What all the objects of one device share. The driver stops the device before the rest goes.
struct Machine {
    explicit Machine(const Settings& settings)
        : page_table(bus), driver(bus, settings.config, load_firmware(settings.firmware)) {}

    Bus bus;
    PageTable page_table;
    SimDriver driver;
};

class SimMemory final : public Memory {
public:
    SimMemory(Machine& machine, DeviceRange where, Access access)
        : machine_(machine), range_(where), pages_(machine.bus, where.size) {
        machine.page_table.map(where.address, pages_, access);
    }

    ~SimMemory() override {
        machine_.page_table.unmap(range_);
        machine_.driver.invalidate();
    }

    std::byte* data() override { return pages_.data(); }
    UniqueFd export_dma_buf() override { fail_without_kernel("dma-buf"); }

private:
    Machine& machine_;
    DeviceRange range_;
    BusMemory pages_;
};

class SimSync final : public Sync {
public:
    explicit SimSync(SimDriver& driver) : driver_(driver) {}

    bool wait(Deadline deadline) override { return driver_.wait(job, deadline); }
    UniqueFd export_fd() override { return driver_.watch(job); }
    void export_to_syncobj(int, std::uint64_t) override { fail_without_kernel("syncobj"); }

    JobId job;

private:
    SimDriver& driver_;
};

class SimQueue final : public HardwareQueue {
public:
    SimQueue(Machine& machine, Priority priority, const DeviceInfo& info)
        : machine_(machine), number_(machine.driver.open_queue(priority)) {
        const DeviceRange range{DeviceAddress{npu_save_area_address(number_)},
                                npu_save_area_size(info.sram_bytes, info.cores)};
        try {
            save_area_.emplace(machine, range, Access::ReadWrite);
        } catch (...) {
            machine.driver.close_queue(number_);
            throw;
        }
    }

    ~SimQueue() override {
        machine_.driver.stop_queue(number_);
        save_area_.reset();
        machine_.driver.close_queue(number_);
    }

    bool submit(const Submission& submission, Sync& done) override {
        JobRing::Job job{{.page_table = machine_.page_table.root(),
                          .stream_address = raw(submission.stream.address),
                          .regions_address = raw(submission.regions),
                          .save_area = npu_save_area_address(number_),
                          .cycle_budget = submission.cycle_budget,
                          .stream_size = static_cast<std::uint32_t>(submission.stream.size),
                          .region_count = submission.region_count,
                          .sram_size = submission.sram_bytes}};
        for (const Sync* wait : submission.waits) {
            const JobId& other = static_cast<const SimSync*>(wait)->job;
            job.has_failed_wait |= machine_.driver.has_failed(other);
            job.after[other.queue] = std::max(job.after[other.queue], other.number);
        }
        const JobId id = machine_.driver.submit(number_, job);
        static_cast<SimSync&>(done).job = id;
        return id.number != 0;
    }

    QueueState state() override { return machine_.driver.state(number_); }

private:
    Machine& machine_;
    std::size_t number_;
    std::optional<SimMemory> save_area_;
};

class SimBackend final : public Backend {
public:
    explicit SimBackend(const Settings& settings) : machine_(settings) {
        const SimDriver& driver = machine_.driver;
        constexpr std::uint64_t kMillion = 1'000'000;
        info_ = {.name = "sim",
                 .firmware_version =
                     fmt::format("{}.{}", driver.firmware().major, driver.firmware().minor),
                 .command_set = driver.read_register(NPU_REG_COMMAND_SET),
                 .features = driver.read_register(NPU_REG_FEATURES),
                 .sram_bytes = driver.read_register(NPU_REG_SRAM_SIZE),
                 .macs_per_cycle = driver.read_register(NPU_REG_MACS),
                 .cores = driver.read_register(NPU_REG_CORES),
                 .clock_hz = driver.read_register(NPU_REG_CLOCK_MHZ) * kMillion,
                 .bandwidth = driver.read_register(NPU_REG_BANDWIDTH_MBPS) * kMillion};
    }

    const DeviceInfo& info() const override { return info_; }

    const DeviceLimits& limits() const override {
        static constexpr DeviceLimits kLimits{
            .addresses = {DeviceAddress{NPU_VA_USER_START}, NPU_VA_USER_END - NPU_VA_USER_START},
            .page_size = NPU_PAGE_SIZE,
            .max_buffer_bytes = kMaxBufferBytes,
            .max_queued_jobs = kSimQueuedJobs,
            .max_waits = kMaxWaits,
            .max_regions = NPU_MAX_REGIONS,
            .default_cycle_budget = std::uint64_t{1} << 34,
            .max_cycle_budget = std::uint64_t{1} << 40};
        return kLimits;
    }

    std::unique_ptr<Memory> create_memory(DeviceRange where, Access access) override {
        return std::make_unique<SimMemory>(machine_, where, access);
    }

    std::unique_ptr<Memory> import_dma_buf(int, DeviceRange, Access) override {
        fail_without_kernel("dma-buf");
    }

    std::unique_ptr<Sync> create_sync() override {
        return std::make_unique<SimSync>(machine_.driver);
    }

    std::unique_ptr<Sync> import_sync_file(int) override { fail_without_kernel("sync_file"); }

    std::unique_ptr<Sync> import_syncobj(int, std::uint64_t) override {
        fail_without_kernel("syncobj");
    }

    std::unique_ptr<HardwareQueue> create_queue(Priority priority) override {
        return std::make_unique<SimQueue>(machine_, priority, info_);
    }

private:
    Machine machine_;
    DeviceInfo info_;
};

}  // namespace

std::unique_ptr<Backend> open_sim_backend(std::string_view settings) {
    return std::make_unique<SimBackend>(parse_settings(settings));
}

}  // namespace npu::umd
