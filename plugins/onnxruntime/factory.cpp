// SPDX-License-Identifier: MIT
// The library's entry points, and the factory that offers the NPU to ONNX Runtime.
#include <hw/pci_ids.h>
#include <memory>

#include "plugins/onnxruntime/custom_ops.hpp"
#include "plugins/onnxruntime/provider.hpp"

namespace npu::ort {
namespace {

constexpr const char* kVendor = "npu-stack";

class Factory : public OrtEpFactory {
public:
    Factory() : OrtEpFactory{}, hardware_(nullptr, ep_api().ReleaseHardwareDevice) {
        ort_version_supported = ORT_API_VERSION;
        GetName = [](const OrtEpFactory*) noexcept { return kProviderName; };
        GetVendor = [](const OrtEpFactory*) noexcept { return kVendor; };
        GetVendorId = [](const OrtEpFactory*) noexcept -> std::uint32_t {
            return NPU_PCI_VENDOR_ID;
        };
        GetVersion = [](const OrtEpFactory*) noexcept { return npu_version(); };
        GetSupportedDevices = [](OrtEpFactory* self, const OrtHardwareDevice* const*, std::size_t,
                                 OrtEpDevice** devices, std::size_t room,
                                 std::size_t* count) noexcept {
            return guarded([&] {
                *count = 0;
                if (room > 0) {
                    devices[0] = static_cast<Factory*>(self)->offer_device();
                    *count = 1;
                }
            });
        };
        CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*,
                      const OrtKeyValuePairs* const*, std::size_t, const OrtSessionOptions* options,
                      const OrtLogger*, OrtEp** provider) noexcept {
            return guarded([&] { *provider = std::make_unique<Provider>(options).release(); });
        };
        ReleaseEp = [](OrtEpFactory*, OrtEp* provider) noexcept {
            const std::unique_ptr<Provider> own(static_cast<Provider*>(provider));
            succeeded(guarded([&] { own->announce_leftovers(); }));
        };
        // Tensors stay in the CPU's memory, so there is nothing to transfer and no stream.
        CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
            return guarded([&] { *transfer = nullptr; });
        };
        IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
    }

private:
    // ONNX Runtime cannot discover the in-process device, so one entry stands for every NPU, and
    // the option `device` picks among them.
    OrtEpDevice* offer_device() {
        if (!hardware_) {
            hardware_.reset(get<OrtHardwareDevice*>(ep_api().CreateHardwareDevice,
                                                    OrtHardwareDeviceType_NPU, NPU_PCI_VENDOR_ID,
                                                    NPU_PCI_DEVICE_ID, kVendor, nullptr));
        }
        return get<OrtEpDevice*>(ep_api().CreateEpDevice, this, hardware_.get(), nullptr, nullptr);
    }

    Owned<OrtHardwareDevice> hardware_;
};

OrtStatus* too_old(const OrtApiBase& base) {
    const std::string message = "the NPU's provider needs ONNX Runtime 1." +
                                std::to_string(ORT_API_VERSION) + " or later, and this is " +
                                base.GetVersionString();
    return base.GetApi(1)->CreateStatus(ORT_FAIL, message.c_str());
}

}  // namespace
}  // namespace npu::ort

using namespace npu::ort;

extern "C" NPU_API OrtStatus* CreateEpFactories(const char* /*name*/, const OrtApiBase* base,
                                                const OrtLogger* /*logger*/,
                                                OrtEpFactory** factories, std::size_t room,
                                                std::size_t* count) {
    if (!bind_api(*base)) {
        return too_old(*base);
    }
    return guarded([&] {
        *count = 0;
        if (room > 0) {
            factories[0] = new Factory;
            *count = 1;
        }
    });
}

extern "C" NPU_API OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                const OrtApiBase* base) {
    return bind_api(*base) ? guarded([&] { register_custom_ops(options); }) : too_old(*base);
}

extern "C" NPU_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
    delete static_cast<Factory*>(factory);
    return nullptr;
}
