// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <string>

namespace npu::test {

// The debugger's end of gdb's remote protocol, on 127.0.0.1. Throws if the stub stays silent.
class Remote {
public:
    explicit Remote(std::uint16_t port);
    Remote(const Remote&) = delete;
    ~Remote();

    void write(const std::string& bytes) const;
    // The next byte, or -1 once the stub has hung up.
    int read() const;

    void send(const std::string& payload) const;
    // Skips acknowledgements, and checks the checksum. Gives "(closed)" at the end.
    std::string receive() const;
    std::string ask(const std::string& payload) const;

private:
    int socket_;
};

}  // namespace npu::test
