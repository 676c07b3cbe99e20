// SPDX-License-Identifier: MIT
// Calls in any order, and calls in which the kernel runs out of memory.

#include "tests/kernel/support/guest.hpp"
#include "tests/kernel/support/load.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <xf86drm.h>

#include <algorithm>
#include <array>
#include <optional>
#include <random>
#include <set>
#include <type_traits>

namespace npu::test {
namespace {

using Stress = DriverTest;

// Makes calls whose arguments are mostly plausible, so that many get deep into the driver.
class Monkey {
public:
    Monkey(const Client& client, const drm_npu_submit& good_job, uint32_t seed)
        : client_(client), good_job_(good_job), random_(seed) {}

    // The ioctls that have succeeded at least once.
    const std::set<unsigned long>& accepted() const { return accepted_; }

    void step() {
        switch (below(16)) {
        case 0: return call(DRM_IOCTL_NPU_QUERY, drm_npu_query{.type = below(4)});
        case 1: return call(DRM_IOCTL_NPU_BO_CREATE, drm_npu_bo_create{.size = pages(4) + kPage});
        case 2: return call(DRM_IOCTL_GEM_CLOSE, drm_gem_close{.handle = handle()});
        case 3: return call(DRM_IOCTL_NPU_BO_MMAP_OFFSET, drm_npu_bo_mmap_offset{handle()});
        case 4:
        case 5:
            return call(DRM_IOCTL_NPU_VM_BIND, drm_npu_vm_bind{.handle = handle(),
                                                               .offset = pages(2),
                                                               .address = address(),
                                                               .size = pages(2) + kPage});
        case 6:
        case 7:
            return call(DRM_IOCTL_NPU_VM_BIND, drm_npu_vm_bind{.op = DRM_NPU_VM_OP_UNMAP,
                                                               .address = address(),
                                                               .size = pages(2) + kPage});
        case 8: return call(DRM_IOCTL_NPU_QUEUE_CREATE, drm_npu_queue_create{below(3)});
        case 9: return call(DRM_IOCTL_NPU_QUEUE_DESTROY, drm_npu_queue_destroy{handle()});
        case 10: return call(DRM_IOCTL_NPU_QUEUE_GET_STATE, drm_npu_queue_get_state{handle()});
        case 11: return call(DRM_IOCTL_SYNCOBJ_CREATE, drm_syncobj_create{.flags = below(2)});
        default: return submit();
        }
    }

private:
    uint32_t below(uint32_t limit) { return random_() % limit; }
    uint32_t handle() { return below(8); }
    uint64_t pages(uint32_t limit) { return below(limit) * kPage; }
    // Around the boundary of two middle-level page tables.
    uint64_t address() { return (1ULL << 30) - 4 * kPage + pages(8); }

    void submit() {
        drm_npu_submit job = good_job_;
        if (below(8) == 0) {
            job.stream_address = address();
        }
        for (drm_npu_sync& sync : syncs_) {
            sync = {.handle = handle(), .point = below(2) * below(100)};
        }
        job.queue = handle();
        job.sync_stride = sizeof(drm_npu_sync);
        job.waits = reinterpret_cast<uint64_t>(&syncs_[0]);
        job.wait_count = below(3);
        job.signals = reinterpret_cast<uint64_t>(&syncs_[2]);
        job.signal_count = below(3);
        call(DRM_IOCTL_NPU_SUBMIT, job);
    }

    template <typename Args>
    void call(unsigned long request, Args args) {
        if (below(8) == 0) {
            reinterpret_cast<uint8_t*>(&args)[below(sizeof(args))] = random_();
        }
        if constexpr (std::is_same_v<Args, drm_npu_bo_create>) {
            // A buffer of gigabytes is legal, and mapping it would get this process killed for want
            // of memory. Sizes beyond any guest's memory stay, to be refused.
            args.size &= ~uint64_t{0xfff00000};
        }
        if (client_.try_call(request, args) == 0) {
            accepted_.insert(request);
        }
    }

    const Client& client_;
    drm_npu_submit good_job_;
    std::mt19937 random_;
    std::array<drm_npu_sync, 4> syncs_{};
    std::set<unsigned long> accepted_;
};

TEST_F(Stress, SeededRandomCallsFromThreeThreadsUnderLoadHarmNobody) {
    const Load load(1);
    const uint64_t reloads = npu(0).counter("firmware_reloads");
    for (int round = 0; round < std::min(repeats(), 5); ++round) {
        Client client;
        const drm_npu_submit job = CopyJob(client, 1).next();
        std::vector<std::jthread> threads;
        for (uint32_t seed = 3 * round; threads.size() < 3; ++seed) {
            threads.emplace_back([&, seed] {
                Monkey monkey(client, job, seed);
                for (int i = 0; i < 800; ++i) {
                    monkey.step();
                }
                EXPECT_TRUE(monkey.accepted().contains(DRM_IOCTL_NPU_VM_BIND)) << seed;
                EXPECT_TRUE(monkey.accepted().contains(DRM_IOCTL_NPU_SUBMIT)) << seed;
            });
        }
    }
    load.await_progress();
    EXPECT_EQ(load.failures(), 0);
    EXPECT_EQ(npu(0).counter("firmware_reloads"), reloads);
}

// Fails each allocation, and each access to user memory, of a call in turn.
class FailedAllocation : public DriverTest {
protected:
    void SetUp() override {
        const std::filesystem::path debugfs = "/sys/kernel/debug";
        if (!std::filesystem::exists(debugfs / "failslab")) {
            GTEST_SKIP() << "this kernel has no fault injection; the debug kernel does";
        }
        for (const char* kind : {"failslab", "fail_page_alloc", "fail_usercopy"}) {
            write_file(debugfs / kind / "verbose", "0");
        }
        write_file(debugfs / "failslab/ignore-gfp-wait", "N");
        write_file(debugfs / "fail_page_alloc/ignore-gfp-wait", "N");
        write_file(debugfs / "fail_page_alloc/ignore-gfp-highmem", "N");
        write_file(debugfs / "fail_page_alloc/min-order", "0");
        countdown_ = Fd(checked(open("/proc/thread-self/fail-nth", O_RDWR), "fail-nth"));
    }

    // `call` returns an errno, and `undo` reverts its success. Returns how often `call` failed.
    int fail_each_step(const std::function<int()>& call, const std::function<void()>& undo) {
        int failures = 0;
        // Long runs of steps are a buffer's pages, one like the next.
        for (int step = 1;; step += step < 48 ? 1 : step / 8) {
            arm(step);
            const int error = call();
            const bool struck = disarm();
            if (error == 0) {
                undo();
            } else {
                EXPECT_TRUE(struck && (error == ENOMEM || error == EFAULT))
                    << "step " << step << ": errno " << error;
                ++failures;
            }
            if (!struck) {
                return failures;
            }
        }
    }

private:
    void arm(int step) const {
        const std::string text = std::to_string(step);
        checked(pwrite(countdown_.get(), text.data(), text.size(), 0), "fail-nth");
    }

    // Returns whether the countdown had run out. If it runs out in here, it had not.
    bool disarm() const {
        std::array<char, 16> left{};
        const bool struck =
            pread(countdown_.get(), left.data(), left.size(), 0) > 0 && left[0] == '0';
        while (pwrite(countdown_.get(), "0", 1, 0) < 0) {
        }
        return struck;
    }

    Fd countdown_;
};

TEST_F(FailedAllocation, InOpenIsClean) {
    const std::filesystem::path node = npu(0).node();
    int fd = -1;
    EXPECT_GE(fail_each_step([&] { return (fd = open(node.c_str(), O_RDWR)) < 0 ? errno : 0; },
                             [&] { close(fd); }),
              4);
}

TEST_F(FailedAllocation, InBoCreateIsClean) {
    const Client client;
    EXPECT_GE(
        fail_each_step(
            [&] { return client.try_call(DRM_IOCTL_NPU_BO_CREATE, drm_npu_bo_create{kPage}); },
            [] {}),
        3);
}

TEST_F(FailedAllocation, InMapLeavesNothingMapped) {
    const uint64_t kAddress = (1ULL << 30) - kPage;
    const Client neighbour(npu(1).node());
    Client client;
    ASSERT_TRUE(CopyJob(client).works());
    const uint32_t own = client.create_bo(2 * kPage);
    const uint32_t imported = client.import_bo(neighbour.export_bo(neighbour.create_bo(2 * kPage)));
    for (const uint32_t handle : {own, imported}) {
        EXPECT_GE(fail_each_step([&] { return client.try_map(handle, kAddress, 2 * kPage); },
                                 [&] { EXPECT_EQ(client.try_unmap(kAddress, 2 * kPage), 0); }),
                  8);
    }
    EXPECT_FALSE(
        client.run(client.create_queue(), Stream().fill(memory(kAddress), 1, 1).upload(client)));
}

TEST_F(FailedAllocation, InImportIsClean) {
    const Client neighbour(npu(1).node());
    const Fd dma_buf = neighbour.export_bo(neighbour.create_bo(kPage));
    const Client client;
    drm_prime_handle args{.fd = dma_buf.get()};
    EXPECT_GE(
        fail_each_step([&] { return try_ioctl(client.fd(), DRM_IOCTL_PRIME_FD_TO_HANDLE, &args); },
                       [&] { client.close_bo(args.handle); }),
        3);
}

TEST_F(FailedAllocation, InQueueCreateIsClean) {
    Client client(npu(1).node());
    drm_npu_queue_create args{};
    EXPECT_GE(
        fail_each_step([&] { return try_ioctl(client.fd(), DRM_IOCTL_NPU_QUEUE_CREATE, &args); },
                       [&] { client.destroy_queue(args.queue); }),
        8);
    EXPECT_TRUE(CopyJob(client).works());
}

TEST_F(FailedAllocation, InSubmitLeavesTheQueueWorking) {
    Client client;
    const EndlessJob blocker(client);
    const uint32_t queue = client.create_queue();
    const std::vector<drm_npu_sync> waits(2, {.handle = blocker.ticket().syncobj});
    const std::vector<drm_npu_sync> signals{{.handle = client.create_syncobj()},
                                            {.handle = client.create_syncobj(), .point = 1}};
    drm_npu_submit job{};
    EXPECT_GE(fail_each_step([&] { return client.try_submit(queue, job, waits, signals); }, [] {}),
              8);

    blocker.cancel();
    EXPECT_TRUE(client.finish({queue, signals[0].handle, job.seqno}));
    EXPECT_EQ(client.state(queue).completed, job.seqno);
}

TEST_F(FailedAllocation, CannotPreventClosing) {
    std::optional<Client> client;
    const auto open_and_use = [&] {
        CopyJob job(client.emplace(npu(1).node()));
        client->submit(client->create_queue(), job.next());
    };
    open_and_use();
    EXPECT_EQ(fail_each_step(
                  [&] {
                      client.reset();
                      return 0;
                  },
                  open_and_use),
              0);
}

}  // namespace
}  // namespace npu::test
