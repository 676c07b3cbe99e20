// SPDX-License-Identifier: MIT
#pragma once

#include <mutex>

#include "umd/common/os.hpp"
#include "umd/runtime/backend.hpp"
#include "umd/runtime/drm/drm_file.hpp"

namespace npu::umd {

// A GEM buffer bound into the file's address space. The CPU's mapping is made on first use.
class DrmMemory final : public Memory {
public:
    // Takes over `handle`, even if it throws.
    DrmMemory(DrmFile& file, std::uint32_t handle, bool imported, DeviceRange where, Access access);
    ~DrmMemory() override;

    std::byte* data() override;
    UniqueFd export_dma_buf() override;

private:
    Mapping map_own();
    Mapping map_imported();

    DrmFile& file_;
    std::uint32_t handle_;
    bool imported_;
    DeviceRange range_;
    std::mutex mutex_;
    Mapping mapping_;
};

}  // namespace npu::umd
