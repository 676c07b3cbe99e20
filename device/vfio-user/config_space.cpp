// SPDX-License-Identifier: MIT
#include "device/vfio-user/config_space.hpp"

#include <hw/registers.h>
#include <linux/pci_regs.h>

namespace npu::vfio_user {
namespace {

// Where the capabilities are.
constexpr std::size_t kPower = 0x40;
constexpr std::size_t kMsi = 0x50;
constexpr std::size_t kExpress = 0x80;

}  // namespace

ConfigSpace::ConfigSpace() {
    define(PCI_VENDOR_ID, 2, NPU_PCI_VENDOR_ID);
    define(PCI_DEVICE_ID, 2, NPU_PCI_DEVICE_ID);
    define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
    define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
    define(PCI_REVISION_ID, 1, NPU_REVISION);
    define(PCI_CLASS_DEVICE, 2, NPU_PCI_CLASS);
    define(PCI_CACHE_LINE_SIZE, 1, 0, 0xff);
    define(PCI_BASE_ADDRESS_0, 8, PCI_BASE_ADDRESS_MEM_TYPE_64, ~std::uint64_t{NPU_BAR_SIZE - 1});
    define(PCI_CAPABILITY_LIST, 1, kPower);
    define(PCI_INTERRUPT_LINE, 1, 0, 0xff);

    define(kPower, 2, PCI_CAP_ID_PM | kMsi << 8);
    define(kPower + PCI_PM_PMC, 2, 3);  // version 1.2
    define(kPower + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, PCI_PM_CTRL_STATE_MASK);

    define(kMsi, 2, PCI_CAP_ID_MSI | kExpress << 8);
    define(kMsi + PCI_MSI_FLAGS, 2, PCI_MSI_FLAGS_64BIT, PCI_MSI_FLAGS_ENABLE);
    define(kMsi + PCI_MSI_ADDRESS_LO, 8, 0, ~std::uint64_t{3});
    define(kMsi + PCI_MSI_DATA_64, 2, 0, 0xffff);

    constexpr unsigned kOneLane = PCI_EXP_LNKSTA_CLS_2_5GB | PCI_EXP_LNKSTA_NLW_X1;
    define(kExpress, 2, PCI_CAP_ID_EXP);
    define(kExpress + PCI_EXP_FLAGS, 2, 2 | PCI_EXP_TYPE_ENDPOINT << 4);  // version 2
    define(kExpress + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_FLR | PCI_EXP_DEVCAP_RBER);
    define(kExpress + PCI_EXP_DEVCTL, 2, 0, PCI_EXP_DEVCTL_BCR_FLR - 1);
    define(kExpress + PCI_EXP_LNKCAP, 4, kOneLane);
    define(kExpress + PCI_EXP_LNKSTA, 2, kOneLane);
}

void ConfigSpace::define(std::size_t offset, std::size_t size, std::uint64_t value,
                         std::uint64_t writable) {
    for (std::size_t i = 0; i < size; ++i) {
        bytes_.at(offset + i) = static_cast<std::uint8_t>(value >> 8 * i);
        writable_.at(offset + i) = static_cast<std::uint8_t>(writable >> 8 * i);
    }
}

bool ConfigSpace::write(std::size_t offset, std::uint8_t value) {
    bytes_.at(offset) ^= (bytes_.at(offset) ^ value) & writable_.at(offset);
    return offset == kExpress + PCI_EXP_DEVCTL + 1 && (value << 8 & PCI_EXP_DEVCTL_BCR_FLR) != 0;
}

bool ConfigSpace::is_enabled() const {
    return (bytes_[PCI_COMMAND] & PCI_COMMAND_MASTER) != 0 &&
           (bytes_[kPower + PCI_PM_CTRL] & PCI_PM_CTRL_STATE_MASK) == 0;
}

}  // namespace npu::vfio_user
