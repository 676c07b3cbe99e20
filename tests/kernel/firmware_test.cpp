// SPDX-License-Identifier: MIT
// What the driver makes of firmware that is missing or wrong.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/jobs.hpp"

#include <fcntl.h>
#include <hw/firmware.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace npu::test {
namespace {

class Firmware : public DriverTest {
protected:
    void SetUp() override {
        npu(1).unbind();
        lseek(log_.get(), 0, SEEK_END);
    }

    void TearDown() override {
        write_file(path_, good_image_);
        npu(1).bind();
        EXPECT_FALSE(std::filesystem::exists(probe_error()));
        {
            Client client(npu(1).node());
            EXPECT_TRUE(CopyJob(client).works());
        }
        DriverTest::TearDown();
    }

    static std::filesystem::path probe_error() { return npu(1).sysfs() / "npu_probe_error"; }

    npu_firmware_header& header() { return *reinterpret_cast<npu_firmware_header*>(image_.data()); }

    // Binding must fail, with `message` once in the kernel's log and with its kind in sysfs.
    void expect_refusal(const std::string& kind, const std::string& message) const {
        EXPECT_NE(npu(1).try_bind(), 0);
        EXPECT_FALSE(npu(1).is_bound());
        EXPECT_EQ(read_file(probe_error() / "kind"), kind + "\n");
        const std::string kept = read_file(probe_error() / "message");
        EXPECT_TRUE(kept.starts_with(message)) << kept;

        int count = 0;
        std::array<char, 2048> record;
        for (ssize_t size = 0; (size = read(log_.get(), record.data(), record.size())) > 0;) {
            count += contains({record.data(), static_cast<size_t>(size)}, message) ? 1 : 0;
        }
        EXPECT_EQ(count, 1);
    }

    const std::string path_ = variable("NPU_VM_FIRMWARE");
    const std::string good_image_ = read_file(path_);
    std::string image_ = good_image_;
    const Fd log_{checked(open("/dev/kmsg", O_RDONLY | O_NONBLOCK), "/dev/kmsg")};
};

TEST_F(Firmware, AMissingFileIsNamed) {
    std::filesystem::remove(path_);
    expect_refusal("no-firmware", "cannot load firmware npu/npu.bin");
}

TEST_F(Firmware, TheReasonGoesWithTheDeviceAndWithTheModule) {
    if (!npu(0).is_pci()) {
        GTEST_SKIP() << kNoHotPlug;
    }
    std::filesystem::remove(path_);
    npu(1).unplug();
    shell("npu-vm-ctl plug npu1");
    await("the probe to fail", [] { return std::filesystem::exists(probe_error()); });
    npu(1).unplug();
    shell("npu-vm-ctl plug npu1");
    await("the probe to fail", [] { return std::filesystem::exists(probe_error()); });

    shell("/usr/sbin/rmmod npu");
    EXPECT_FALSE(std::filesystem::exists(probe_error()));
    write_file(path_, good_image_);
    shell("/usr/sbin/insmod \"$NPU_VM_MODULE\"");
    npu(1).unbind();
}

TEST_F(Firmware, AnotherMajorVersionIsRefusedWithBothVersions) {
    header().protocol_major = 7;
    header().protocol_minor = 3;
    write_file(path_, image_);
    expect_refusal("firmware-version", "npu/npu.bin speaks protocol 7.3, but this driver speaks " +
                                           std::to_string(NPU_PROTOCOL_MAJOR) + "." +
                                           std::to_string(NPU_PROTOCOL_MINOR));
}

TEST_F(Firmware, AForeignFileIsRefused) {
    write_file(path_, "#!");
    expect_refusal("bad-firmware", "npu/npu.bin: not an NPU firmware image");
}

TEST_F(Firmware, ATruncatedFileIsRefused) {
    write_file(path_, image_.substr(0, image_.size() / 2));
    expect_refusal("bad-firmware", "npu/npu.bin: the image is truncated");
}

TEST_F(Firmware, AnImageThatTrapsAtBootIsRefused) {
    std::fill(image_.begin() + sizeof(npu_firmware_header), image_.end(), '\0');
    write_file(path_, image_);
    expect_refusal("bad-firmware", "npu/npu.bin did not boot");
}

}  // namespace
}  // namespace npu::test
