// SPDX-License-Identifier: MIT
#include "umd/runtime/fence.hpp"

#include <linux/sync_file.h>
#include <sys/ioctl.h>

#include <system_error>

#include "umd/common/error.hpp"

namespace npu::umd {
namespace {

class ImportedFence final : public Fence {
public:
    ImportedFence(std::shared_ptr<Device> device, std::unique_ptr<Sync> sync)
        : device_(std::move(device)), sync_(std::move(sync)) {}

    bool wait(Deadline deadline) override {
        if (!sync_->wait(deadline)) {
            return false;
        }
        // Only a sync_file shows a fence's error.
        sync_file_info info{};
        if (::ioctl(sync_->export_fd().get(), SYNC_IOC_FILE_INFO, &info) == 0 && info.status < 0) {
            fail(ErrorKind::JobFailed, "the work behind the imported fence failed: {}",
                 std::generic_category().message(-info.status));
        }
        return true;
    }

    Sync& sync() override { return *sync_; }
    const Device& device() const override { return *device_; }
    void release() override { delete this; }

private:
    std::shared_ptr<Device> device_;
    std::unique_ptr<Sync> sync_;
};

}  // namespace

FencePtr adopt_sync(std::shared_ptr<Device> device, std::unique_ptr<Sync> sync) {
    return FencePtr(new ImportedFence(std::move(device), std::move(sync)));
}

}  // namespace npu::umd
