// SPDX-License-Identifier: MIT
#include "tests/kernel/support/client.hpp"

#include "tests/kernel/support/guest.hpp"

#include <fcntl.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xf86drm.h>

#include <system_error>

namespace npu::test {
namespace {

uint64_t whole_pages(uint64_t size) {
    return (size + kPage - 1) / kPage * kPage;
}

template <typename Answer>
Answer query(const Client& client, drm_npu_query_type type) {
    Answer answer{};
    client.call(DRM_IOCTL_NPU_QUERY, drm_npu_query{.type = type,
                                                   .size = sizeof(answer),
                                                   .pointer = reinterpret_cast<uint64_t>(&answer)});
    return answer;
}

}  // namespace

int checked(long result, const char* what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return static_cast<int>(result);
}

int try_ioctl(int fd, unsigned long request, void* args) {
    return drmIoctl(fd, request, args) == 0 ? 0 : errno;
}

Fd& Fd::operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
}

Fd::~Fd() {
    if (fd_ >= 0) {
        close(fd_);
    }
}

CpuMapping::CpuMapping(int fd, uint64_t size, uint64_t offset) : data_(nullptr, Unmap{size}) {
    void* data =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
    checked(data == MAP_FAILED ? -1 : 0, "mmap");
    data_.reset(static_cast<uint8_t*>(data));
}

void CpuMapping::Unmap::operator()(uint8_t* data) const {
    munmap(data, size);
}

Client::Client() : Client(npu(0).node()) {}

Client::Client(const std::filesystem::path& node)
    : fd_(checked(open(node.c_str(), O_RDWR | O_CLOEXEC), "open")) {}

drm_npu_device_info Client::device() const {
    return query<drm_npu_device_info>(*this, DRM_NPU_QUERY_DEVICE);
}

drm_npu_limits Client::limits() const {
    return query<drm_npu_limits>(*this, DRM_NPU_QUERY_LIMITS);
}

uint32_t Client::create_bo(uint64_t size) const {
    return call(DRM_IOCTL_NPU_BO_CREATE, drm_npu_bo_create{.size = size}).handle;
}

void Client::close_bo(uint32_t handle) const {
    checked(drmCloseBufferHandle(fd(), handle), "close a buffer");
}

uint64_t Client::mmap_offset(uint32_t handle) const {
    return call(DRM_IOCTL_NPU_BO_MMAP_OFFSET, drm_npu_bo_mmap_offset{.handle = handle}).offset;
}

Fd Client::export_bo(uint32_t handle) const {
    int dma_buf = -1;
    checked(drmPrimeHandleToFD(fd(), handle, DRM_CLOEXEC | DRM_RDWR, &dma_buf), "export a buffer");
    return Fd(dma_buf);
}

uint32_t Client::import_bo(const Fd& dma_buf) const {
    uint32_t handle = 0;
    checked(drmPrimeFDToHandle(fd(), dma_buf.get(), &handle), "import a buffer");
    return handle;
}

uint64_t Client::reserve(uint64_t size) {
    return std::exchange(next_address_, next_address_ + size + kPage);
}

uint64_t Client::map(uint32_t handle, uint64_t size, uint32_t flags) {
    const uint64_t address = reserve(size);
    call(DRM_IOCTL_NPU_VM_BIND, drm_npu_vm_bind{.op = DRM_NPU_VM_OP_MAP,
                                                .flags = flags,
                                                .handle = handle,
                                                .address = address,
                                                .size = size});
    return address;
}

int Client::try_map(uint32_t handle, uint64_t address, uint64_t size, uint64_t offset) const {
    return try_call(DRM_IOCTL_NPU_VM_BIND, drm_npu_vm_bind{.op = DRM_NPU_VM_OP_MAP,
                                                           .handle = handle,
                                                           .offset = offset,
                                                           .address = address,
                                                           .size = size});
}

int Client::try_unmap(uint64_t address, uint64_t size) const {
    return try_call(DRM_IOCTL_NPU_VM_BIND,
                    drm_npu_vm_bind{.op = DRM_NPU_VM_OP_UNMAP, .address = address, .size = size});
}

Buffer Client::allocate(uint64_t size, uint32_t flags) {
    size = whole_pages(size);
    const uint32_t handle = create_bo(size);
    mappings_.emplace_back(fd(), size, mmap_offset(handle));
    return {handle, map(handle, size, flags), mappings_.back().bytes()};
}

uint32_t Client::create_queue(drm_npu_priority priority) const {
    return call(DRM_IOCTL_NPU_QUEUE_CREATE, drm_npu_queue_create{.priority = priority}).queue;
}

void Client::destroy_queue(uint32_t queue) const {
    call(DRM_IOCTL_NPU_QUEUE_DESTROY, drm_npu_queue_destroy{.queue = queue});
}

drm_npu_queue_get_state Client::state(uint32_t queue) const {
    return call(DRM_IOCTL_NPU_QUEUE_GET_STATE, drm_npu_queue_get_state{.queue = queue});
}

uint32_t Client::create_syncobj() const {
    uint32_t syncobj = 0;
    checked(drmSyncobjCreate(fd(), 0, &syncobj), "create a syncobj");
    return syncobj;
}

Fd Client::export_fence(uint32_t syncobj) const {
    int sync_file = -1;
    checked(drmSyncobjExportSyncFile(fd(), syncobj, &sync_file), "export a sync_file");
    return Fd(sync_file);
}

uint32_t Client::import_fence(const Fd& sync_file) const {
    const uint32_t syncobj = create_syncobj();
    checked(drmSyncobjImportSyncFile(fd(), syncobj, sync_file.get()), "import a sync_file");
    return syncobj;
}

bool Client::is_signalled(uint32_t syncobj) const {
    return drmSyncobjWait(fd(), &syncobj, 1, 0, 0, nullptr) == 0;
}

void Client::wait(uint32_t syncobj, uint64_t point) const {
    const std::chrono::nanoseconds deadline =
        std::chrono::steady_clock::now().time_since_epoch() + kPatience;
    checked(drmSyncobjTimelineWait(fd(), &syncobj, &point, 1, deadline.count(), 0, nullptr),
            "wait for a syncobj");
}

int Client::try_submit(uint32_t queue, drm_npu_submit& job, const std::vector<drm_npu_sync>& waits,
                       const std::vector<drm_npu_sync>& signals) const {
    job.queue = queue;
    job.sync_stride = sizeof(drm_npu_sync);
    job.waits = reinterpret_cast<uint64_t>(waits.data());
    job.wait_count = waits.size();
    job.signals = reinterpret_cast<uint64_t>(signals.data());
    job.signal_count = signals.size();
    return try_ioctl(fd(), DRM_IOCTL_NPU_SUBMIT, &job);
}

Ticket Client::submit(uint32_t queue, drm_npu_submit job,
                      const std::vector<drm_npu_sync>& waits) const {
    const uint32_t syncobj = create_syncobj();
    checked(-try_submit(queue, job, waits, {{.handle = syncobj}}), "submit");
    return {queue, syncobj, job.seqno};
}

bool Client::finish(const Ticket& ticket) const {
    wait(ticket.syncobj);
    return state(ticket.queue).completed >= ticket.seqno;
}

bool Client::run(uint32_t queue, const drm_npu_submit& job) const {
    const Ticket ticket = submit(queue, job);
    const bool succeeded = finish(ticket);
    drmSyncobjDestroy(fd(), ticket.syncobj);
    return succeeded;
}

int fence_status(const Fd& sync_file) {
    // Asking for the fence's own entry makes the kernel fetch its names, too.
    sync_fence_info fence{};
    sync_file_info info{.num_fences = 1, .sync_fence_info = reinterpret_cast<uint64_t>(&fence)};
    checked(-try_ioctl(sync_file.get(), SYNC_IOC_FILE_INFO, &info), "query a sync_file");
    return fence.status;
}

int await_fence(const Fd& sync_file) {
    pollfd request{.fd = sync_file.get(), .events = POLLIN};
    checked(poll(&request, 1, std::chrono::milliseconds(kPatience).count()), "poll a sync_file");
    return fence_status(sync_file);
}

}  // namespace npu::test
