// SPDX-License-Identifier: MIT
#include "umd/runtime/drm/drm_backend.hpp"

#include <fmt/core.h>
#include <uapi/drm/npu_accel.h>

#include "umd/runtime/drm/drm_file.hpp"
#include "umd/runtime/drm/drm_memory.hpp"
#include "umd/runtime/drm/drm_queue.hpp"
#include "umd/runtime/drm/drm_sync.hpp"

namespace npu::umd {
namespace {

class DrmBackend final : public Backend {
public:
    explicit DrmBackend(const std::string& node) : file_(node) {
        const auto device = query<drm_npu_device_info>(DRM_NPU_QUERY_DEVICE);
        const auto firmware = query<drm_npu_firmware_info>(DRM_NPU_QUERY_FIRMWARE);
        const auto limits = query<drm_npu_limits>(DRM_NPU_QUERY_LIMITS);
        info_ = {.name = node,
                 .firmware_version = fmt::format("{}.{}", firmware.major, firmware.minor),
                 .shares_with_kernel = true,
                 .command_set = device.command_set,
                 .features = device.features,
                 .sram_bytes = device.sram_size,
                 .macs_per_cycle = device.macs,
                 .cores = device.cores,
                 .clock_hz = device.clock_hz,
                 .bandwidth = device.bandwidth};
        limits_ = {.addresses = {DeviceAddress{limits.va_start}, limits.va_end - limits.va_start},
                   .page_size = limits.page_size,
                   .max_buffer_bytes = limits.max_bo_size,
                   .max_queued_jobs = limits.max_queued_jobs,
                   .max_waits = limits.max_syncs,
                   .max_regions = limits.max_regions,
                   .default_cycle_budget = limits.default_cycle_budget,
                   .max_cycle_budget = limits.max_cycle_budget};
    }

    const DeviceInfo& info() const override { return info_; }
    const DeviceLimits& limits() const override { return limits_; }

    std::unique_ptr<Memory> create_memory(DeviceRange where, Access access) override {
        return std::make_unique<DrmMemory>(file_, file_.create_handle(where.size),
                                           /*imported=*/false, where, access);
    }

    std::unique_ptr<Memory> import_dma_buf(int fd, DeviceRange where, Access access) override {
        return std::make_unique<DrmMemory>(file_, file_.import_handle(fd), /*imported=*/true, where,
                                           access);
    }

    std::unique_ptr<Sync> create_sync() override { return std::make_unique<DrmSync>(file_); }

    std::unique_ptr<Sync> import_sync_file(int fd) override {
        auto sync = std::make_unique<DrmSync>(file_);
        sync->import_sync_file(fd);
        return sync;
    }

    std::unique_ptr<Sync> import_syncobj(int fd, std::uint64_t point) override {
        auto sync = std::make_unique<DrmSync>(file_);
        sync->import_syncobj(fd, point);
        return sync;
    }

    std::unique_ptr<HardwareQueue> create_queue(Priority priority) override {
        return std::make_unique<DrmQueue>(file_, priority, limits_);
    }

private:
    template <typename Answer>
    Answer query(drm_npu_query_type type) const {
        Answer answer{};
        drm_npu_query request{type, sizeof(answer), reinterpret_cast<std::uintptr_t>(&answer)};
        file_.ioctl(DRM_IOCTL_NPU_QUERY, &request, "cannot query the device");
        return answer;
    }

    DrmFile file_;
    DeviceInfo info_;
    DeviceLimits limits_;
};

}  // namespace

std::unique_ptr<Backend> open_drm_backend(const std::string& node) {
    return std::make_unique<DrmBackend>(node);
}

}  // namespace npu::umd
