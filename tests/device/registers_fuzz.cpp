// SPDX-License-Identifier: MIT
// Plays a broken driver: any register access, mailbox message, page table, save area or firmware.
// Whatever it did, the device must come back by a reset, and run a job correctly on clean SRAM.

#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tests/support/device/driver.hpp"

namespace npu::test {
namespace {

constexpr std::uint32_t kSram = 64 << 10;
constexpr std::uint32_t kPage = NPU_PAGE_SIZE;
constexpr std::uint16_t kQueues = 2;

constexpr std::uint32_t kWritableRegisters[] = {
    NPU_REG_RESET,       NPU_REG_BOOT,       NPU_REG_BOOT_ADDRESS_LO,   NPU_REG_BOOT_ADDRESS_HI,
    NPU_REG_BOOT_SIZE,   NPU_REG_DOORBELL,   NPU_REG_WINDOW_ADDRESS_LO, NPU_REG_WINDOW_ADDRESS_HI,
    NPU_REG_WINDOW_SIZE, NPU_REG_IRQ_STATUS, NPU_REG_IRQ_ENABLE};

constexpr const char* kFaults[] = {
    "stuck-job",   "stuck-engine@2",  "dead-firmware",  "firmware-trap",      "lost-interrupt",
    "dma-error@2", "corrupt-message", "unknown-status", "surprise-removal@3", "none"};

// A firmware image, built an instruction at a time.
class Image {
public:
    void emit(std::uint32_t word) { words_.push_back(word); }

    void store(std::uint32_t address, std::uint32_t value) {
        set(5, address);
        set(6, value);
        emit(0x0062a023);  // sw t1, 0(t0)
    }

    void load(std::uint32_t address) {
        set(5, address);
        emit(0x0002a303);  // lw t1, 0(t0)
    }

    Bytes bytes() const {
        const auto size =
            static_cast<std::uint32_t>(sizeof(npu_firmware_header) + 4 * words_.size());
        const npu_firmware_header header = {.magic = NPU_FIRMWARE_MAGIC,
                                            .image_size = size,
                                            .memory_size = size,
                                            .entry = NPU_CORE_RAM_BASE + sizeof(header)};
        Bytes image(size);
        std::memcpy(image.data(), &header, sizeof(header));
        std::memcpy(&image[sizeof(header)], words_.data(), 4 * words_.size());
        return image;
    }

private:
    void set(std::uint32_t reg, std::uint32_t value) {
        emit(((value + 0x800) & 0xfffff000) | reg << 7 | 0x37);  // lui
        emit(value << 20 | reg << 15 | reg << 7 | 0x13);         // addi
    }

    std::vector<std::uint32_t> words_;
};

class Episode {
public:
    Episode(const std::uint8_t* data, std::size_t size) : input_(data, size) {
        const Buffer buffer = client_.buffer(2 * kPage);
        const Stream stream = Stream()
                                  .load(buffer.address, 0, 2 * kPage)
                                  .fill_sram(kSram - kPage, kPage, 0xaa)
                                  .multiply(8)
                                  .store(0, buffer.address, 2 * kPage);
        for (std::uint16_t queue = 0; queue < kQueues; ++queue) {
            jobs_[queue] = client_.job(queue, stream);
            targets_.push_back(
                machine_.at<std::uint32_t>(client_.translate(npu_save_area_address(queue))));
            add_page_tables(npu_save_area_address(queue));
        }
        add_page_tables(buffer.address);
        npu_shared& shared = driver_.shared();
        targets_.insert(targets_.end(),
                        {&shared.ping, &shared.requests.head, &shared.replies.tail});
        driver_.boot(1);
    }

    void play() {
        for (int steps = 0; steps < 64 && input_.remaining_bytes() > 0; ++steps) {
            // Paused, the device cannot race with the writes to its memory.
            machine_.pause();
            do {
                act();
            } while (input_.ConsumeBool());
            machine_.resume();
            machine_.let_run();
        }
    }

    bool recovers() {
        machine_.pause();
        machine_.inject("none");
        machine_.reset();
        machine_.resume();
        driver_.boot();

        Client client(machine_);
        const Buffer output = client.buffer(kSram);
        const Stream stream = Stream().fill_sram(0, 8, 0x55).store(0, output.address, kSram);
        Bytes expected(kSram);
        std::fill_n(expected.begin(), 8, 0x55);
        return driver_.call(client.job(0, stream)).status == NPU_REPLY_OK &&
               output.contents() == expected;
    }

private:
    std::uint32_t below(std::size_t limit) {
        return input_.ConsumeIntegralInRange<std::uint32_t>(0, limit - 1);
    }

    // Mostly small numbers and page addresses, which get further than random bits do.
    std::uint32_t value() {
        switch (below(4)) {
        case 0: return below(8);
        case 1: return below(256) * kPage | below(8);
        case 2: return -below(256);
        default: return input_.ConsumeIntegral<std::uint32_t>();
        }
    }

    void add_page_tables(DeviceAddress address) {
        for (unsigned level = 0; level < NPU_PT_LEVELS; ++level) {
            targets_.push_back(reinterpret_cast<std::uint32_t*>(&client_.entry(address, level)));
        }
    }

    void act() {
        switch (below(12)) {
        case 0: write_register(input_.PickValueInArray(kWritableRegisters)); break;
        case 1: write_register(below(NPU_REGISTERS_SIZE / 16)); break;
        case 2: machine_.read(4 * below(NPU_REGISTERS_SIZE / 64)); break;
        case 3: machine_.inject(input_.PickValueInArray(kFaults)); break;
        case 4: machine_.reset(); break;
        case 5: boot_own_firmware(); break;
        case 6:
        case 7: poke_memory(); break;
        default: send_message(); break;
        }
    }

    void write_register(std::uint32_t offset) { machine_.write(offset, value()); }

    void poke_memory() {
        std::uint32_t* target = targets_[below(targets_.size())];
        target[below(input_.ConsumeBool() ? 2 : kPage / 4)] = value();
    }

    // Its checksum is right, so that the firmware looks at it.
    void send_message() {
        npu_message_words copy = {.message = jobs_[below(kQueues)]};
        copy.message.type = input_.ConsumeBool() ? below(7) : std::uint32_t{NPU_MSG_SUBMIT};
        copy.message.submit.priority = below(NPU_JOB_PRIORITY_COUNT);
        copy.message.submit.flags = below(2);
        while (input_.ConsumeBool()) {
            copy.words[below(NPU_MESSAGE_WORDS)] = value();
        }
        npu_ring& ring = driver_.shared().requests;
        std::uint32_t head = ring.head;
        npu_ring_push(&ring, &head, &copy.message);
        machine_.write(NPU_REG_DOORBELL, 1);
    }

    // It loads a sound job into the job unit, and then does as the input says.
    void boot_own_firmware() {
        Image image;
        std::uint32_t job[sizeof(npu_job_descriptor) / 4];
        std::memcpy(job, &jobs_[0].submit.job, sizeof(job));
        for (std::uint32_t i = 0; i < std::size(job); ++i) {
            image.store(NPU_CORE_LOCAL_BASE + NPU_LOCAL_JOB + 4 * i, job[i]);
        }
        for (int count = 0; count < 1000 && input_.ConsumeBool(); ++count) {
            const std::uint32_t address =
                input_.ConsumeBool()
                    ? NPU_CORE_WINDOW_BASE + 4 * below(sizeof(npu_shared) / 3)
                    : NPU_CORE_LOCAL_BASE + 4 * below(input_.ConsumeBool() ? 16 : 160);
            switch (below(5)) {
            case 0: image.emit(input_.ConsumeIntegral<std::uint32_t>()); break;
            case 1: image.load(address); break;
            case 2: image.store(address, value()); break;
            case 3: image.store(NPU_CORE_LOCAL_BASE + NPU_LOCAL_JOB_CONTROL, below(7)); break;
            default:
                image.store(NPU_CORE_LOCAL_BASE + NPU_LOCAL_EVENTS, ~0U);
                image.emit(0xfff00313);  // li t1, -1
                image.emit(0x30431073);  // csrw mie, t1
                image.emit(0x10500073);  // wfi
            }
        }
        machine_.reset();
        driver_.load(image.bytes());
    }

    FuzzedDataProvider input_;
    Machine machine_{"sram=64K,threads=1,trace=all", 1 << 20};
    Driver driver_{machine_};
    Client client_{machine_};
    npu_message jobs_[kQueues] = {};
    std::vector<std::uint32_t*> targets_;  // each with a page of RAM after it
};

}  // namespace
}  // namespace npu::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    npu::test::Episode episode(data, size);
    episode.play();
    if (!episode.recovers()) {
        std::abort();
    }
    return 0;
}
