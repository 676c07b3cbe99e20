// SPDX-License-Identifier: MIT
#include "device/vfio-user/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <stdexcept>

namespace npu::vfio_user {
namespace {

constexpr std::size_t kMaxMessage = sizeof(Header) + sizeof(RegionAccess) + kMaxTransfer;

bool receive_exactly(int socket, void* data, std::size_t size, std::vector<Fd>& fds) {
    for (std::size_t done = 0; done < size;) {
        iovec rest{static_cast<char*>(data) + done, size - done};
        alignas(cmsghdr) std::array<char, CMSG_SPACE(kMaxFds * sizeof(int))> room{};
        msghdr message{.msg_iov = &rest,
                       .msg_iovlen = 1,
                       .msg_control = room.data(),
                       .msg_controllen = room.size()};
        const ssize_t part = TEMP_FAILURE_RETRY(::recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
        if (part <= 0) {
            return false;
        }
        const cmsghdr* rights = CMSG_FIRSTHDR(&message);
        if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
            for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
                int fd = -1;
                std::memcpy(&fd, CMSG_DATA(rights) + at, sizeof fd);
                fds.emplace_back(fd);
            }
        }
        if ((message.msg_flags & MSG_CTRUNC) != 0 || fds.size() > kMaxFds) {
            throw std::runtime_error("the peer sent too many descriptors");
        }
        done += part;
    }
    return true;
}

}  // namespace

std::optional<Request> receive_request(int socket) {
    Request request;
    if (!receive_exactly(socket, &request.header, sizeof(Header), request.fds)) {
        return std::nullopt;
    }
    const Header& header = request.header;
    if (header.size < sizeof(Header) || header.size > kMaxMessage ||
        (header.flags & Header::kTypeMask) != 0) {
        throw std::runtime_error("the peer does not speak vfio-user");
    }
    request.payload.resize(header.size - sizeof(Header));
    if (!receive_exactly(socket, request.payload.data(), request.payload.size(), request.fds)) {
        return std::nullopt;
    }
    return request;
}

void send_reply(int socket, const Header& request, int error, std::string_view payload) {
    if ((request.flags & Header::kNoReply) != 0) {
        return;
    }
    const Header header{.id = request.id,
                        .command = request.command,
                        .size = static_cast<std::uint32_t>(sizeof(Header) + payload.size()),
                        .flags = Header::kReply | (error != 0 ? Header::kError : 0),
                        .error = static_cast<std::uint32_t>(error)};
    std::string message(reinterpret_cast<const char*>(&header), sizeof header);
    message += payload;
    // That the peer has left shows at the next request.
    for (std::string_view rest = message; !rest.empty();) {
        const ssize_t part =
            TEMP_FAILURE_RETRY(::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
        rest.remove_prefix(part > 0 ? part : rest.size());
    }
}

}  // namespace npu::vfio_user
