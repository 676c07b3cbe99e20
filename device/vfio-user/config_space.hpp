// SPDX-License-Identifier: MIT
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace npu::vfio_user {

// The function's PCI configuration space, with power management, MSI and PCI Express.
//
// The built-in device has MSI-X. QEMU 11.1 aborts when a vfio-user device with that is unplugged.
class ConfigSpace {
public:
    static constexpr std::size_t kSize = 4096;

    ConfigSpace();

    std::uint8_t read(std::size_t offset) const { return bytes_.at(offset); }
    // Returns whether that asks for a function-level reset.
    bool write(std::size_t offset, std::uint8_t value);

    // Whether it is a bus master, in D0.
    bool is_enabled() const;

private:
    // `writable` has the bits that the guest may change.
    void define(std::size_t offset, std::size_t size, std::uint64_t value,
                std::uint64_t writable = 0);

    std::array<std::uint8_t, kSize> bytes_{};
    std::array<std::uint8_t, kSize> writable_{};
};

}  // namespace npu::vfio_user
