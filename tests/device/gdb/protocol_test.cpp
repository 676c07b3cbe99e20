// SPDX-License-Identifier: MIT
// What real gdb cannot show: bad packets, and a host that acts while the device is stopped.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>

#include "tests/device/gdb/remote.hpp"
#include "tests/support/device/fixture.hpp"

namespace npu::test {
namespace {

using namespace std::chrono_literals;

// A device whose first job is being held.
class GdbStub : public testing::Test {
protected:
    GdbStub() {
        driver.boot();
        EXPECT_EQ(machine->read(NPU_REG_DEBUG), 0);
        job = driver.send(client.job(0, Stream().nop()));
        eventually([this] { return !machine->log().empty(); });
        const std::string line = machine->log()[0];
        port = std::stoi(line.substr(line.rfind(':') + 1));
        EXPECT_EQ(line, fmt::format("waiting for gdb: target remote 127.0.0.1:{}", port));
    }

    bool is_active() { return machine->read(NPU_REG_DEBUG) == NPU_DEBUG_ACTIVE; }

    void expect_job_to_end() {
        const npu_message reply = driver.receive();
        EXPECT_EQ(reply.id, job);
        EXPECT_EQ(reply.status, NPU_REPLY_OK);
    }

    std::optional<Machine> machine{std::in_place, "gdb=0,threads=2,sram=64K"};
    Driver driver{*machine};
    Client client{*machine};
    std::uint32_t job = 0;
    std::uint16_t port = 0;
};

TEST_F(GdbStub, OnlyTheFirstJobWaitsAndTheFirmwareHasNotTakenIt) {
    const Remote gdb(port);
    EXPECT_EQ(gdb.ask("?"), "T05thread:1;");
    EXPECT_TRUE(is_active());
    EXPECT_EQ(driver.shared().requests.head - driver.shared().requests.tail, 1);
    EXPECT_EQ(gdb.ask("D"), "OK");
    expect_job_to_end();
    EXPECT_FALSE(is_active());
    EXPECT_EQ(driver.call(client.job(0, Stream().nop())).status, NPU_REPLY_OK);
    EXPECT_EQ(machine->log().size(), 1);
}

TEST_F(GdbStub, APeerThatOnlyHangsUpDoesNotReleaseTheJob) {
    Remote(port).ask("?");
    const Remote gdb(port);
    gdb.ask("?");
    EXPECT_FALSE(driver.has_reply());
    gdb.send("k");
    EXPECT_EQ(gdb.receive(), "(closed)");
    expect_job_to_end();
}

TEST_F(GdbStub, AJobThatIsAbortedWaitsNoLonger) {
    driver.send(abort_queue(0));
    EXPECT_EQ(driver.receive().status, NPU_REPLY_CANCELLED);
    EXPECT_FALSE(is_active());
}

TEST_F(GdbStub, ABootIsNotHeldButTheNextJobIs) {
    driver.boot();
    EXPECT_FALSE(is_active());
    driver.send(client.job(0, Stream().nop()));
    eventually([this] { return is_active(); });
}

TEST_F(GdbStub, ASecondDebuggerGetsInOnlyAfterTheFirst) {
    const Remote first(port);
    first.ask("?");
    EXPECT_EQ(Remote(port).ask("?"), "(closed)");
    EXPECT_EQ(first.ask("D"), "OK");
    EXPECT_EQ(first.receive(), "(closed)");
    EXPECT_EQ(Remote(port).ask("?"), "T05thread:1;");
}

TEST_F(GdbStub, ADebuggerThatDiesLeavesNoBreakpoint) {
    {
        const Remote gdb(port);
        EXPECT_EQ(gdb.ask("vCont;s:1"), "T05thread:1;");
        const std::uint32_t pc = __builtin_bswap32(std::stoul(gdb.ask("p20"), nullptr, 16));
        EXPECT_EQ(gdb.ask(fmt::format("Z0,{:x},2", pc)), "OK");
        EXPECT_EQ(gdb.ask("vCont;c"), "T05thread:1;");
    }
    expect_job_to_end();
}

TEST_F(GdbStub, CtrlCStopsTheFirmware) {
    const Remote gdb(port);
    gdb.send("vCont;c");
    expect_job_to_end();
    gdb.write("\3");
    EXPECT_EQ(gdb.receive(), "T02thread:1;");
    driver.ping();
    gdb.ask("g");
    EXPECT_FALSE(driver.ping_is_answered());
    gdb.send("vCont;c");
    eventually([this] { return driver.ping_is_answered(); });
}

TEST_F(GdbStub, StandingStillTakesNoCpuAndNoneOfTheDevicesTime) {
    const Remote gdb(port);
    gdb.send("vCont;c");
    expect_job_to_end();
    machine->inject("stuck-job");
    driver.send(client.job(0, Stream().nop()));
    driver.wait_until_running(0);
    gdb.write("\3");
    gdb.receive();

    const auto began = std::chrono::steady_clock::now();
    const std::clock_t cpu = std::clock();
    std::this_thread::sleep_for(1s);
    EXPECT_LT(std::clock() - cpu, CLOCKS_PER_SEC / 10);
    const std::chrono::nanoseconds stopped = std::chrono::steady_clock::now() - began;
    gdb.ask("D");
    driver.send(abort_queue(0));
    EXPECT_LT(driver.receive().report.engine_ns, stopped.count());
}

TEST_F(GdbStub, APausedDeviceAnswersButLeavesTheHostAlone) {
    machine->pause();
    const Remote gdb(port);
    EXPECT_EQ(gdb.ask("m100000,4"), "4e505546");  // the firmware's magic
    EXPECT_EQ(gdb.ask("m80000000,4"), "E01");
    machine->resume();
    const std::size_t head = NPU_CORE_WINDOW_BASE + offsetof(npu_shared, requests.head);
    eventually([&] { return gdb.ask(fmt::format("m{:x},3", head)) == "020000"; });
    machine->pause();
    gdb.send("vCont;c");
    machine->resume();
    expect_job_to_end();
}

TEST_F(GdbStub, BreakpointsOutlastAResetWhileStopped) {
    const Remote gdb(port);
    const Bytes image = firmware_image();
    const std::uint32_t entry = reinterpret_cast<const npu_firmware_header*>(image.data())->entry;
    EXPECT_EQ(gdb.ask(fmt::format("Z1,{:x},4", entry)), "OK");
    EXPECT_EQ(gdb.ask("M1000fffe,2:abcd"), "OK");
    machine->reset();
    EXPECT_TRUE(is_active());
    EXPECT_EQ(gdb.ask("m1000fffe,2"), "0000");
    EXPECT_EQ(gdb.ask("m80000000,4"), "E01");
    driver.load(image);
    EXPECT_EQ(gdb.ask("vCont;c"), "T05thread:1;");
    EXPECT_EQ(gdb.ask("p20"), fmt::format("{:08x}", __builtin_bswap32(entry)));
}

TEST_F(GdbStub, AFirmwareThatHaltsStops) {
    const Remote gdb(port);
    EXPECT_EQ(gdb.ask("P20=00000000"), "OK");
    EXPECT_EQ(gdb.ask("vCont;c")[0], 'O');
    EXPECT_EQ(gdb.receive(), "T06thread:1;");
}

TEST_F(GdbStub, DestroyingAStoppedDeviceHangsUpAndFreesThePort) {
    const Remote gdb(port);
    gdb.ask("?");
    machine.reset();
    EXPECT_EQ(gdb.receive(), "(closed)");
    EXPECT_NO_THROW(Machine(fmt::format("gdb={}", port)));
}

TEST_F(GdbStub, DestroyingARunningDeviceIsAnExit) {
    const Remote gdb(port);
    gdb.send("vCont;c");
    expect_job_to_end();
    machine.reset();
    EXPECT_EQ(gdb.receive(), "W00");
}

TEST_F(GdbStub, APortThatIsTakenIsNamedButACheckDoesNotMind) {
    const std::string config = fmt::format("gdb={}", port);
    EXPECT_TRUE(npu_sim_check(config.c_str(), nullptr));
    EXPECT_THAT([&] { Machine{config}; },
                testing::ThrowsMessage<std::invalid_argument>(fmt::format(
                    "cannot listen for gdb on 127.0.0.1:{}: Address already in use", port)));
}

TEST_F(GdbStub, ItListensOnLoopbackAlone) {
    std::ifstream file("/proc/net/tcp");
    const std::string table(std::istreambuf_iterator<char>(file), {});
    EXPECT_TRUE(contains(table, fmt::format(" 0100007F:{:04X} 00000000:0000 0A ", port)));
}

TEST_F(GdbStub, RegistersAndMemoryReadBackWhatWasWritten) {
    const Remote gdb(port);
    std::string registers = gdb.ask("g");
    registers.replace(8 * 4, 8, "78563412");
    EXPECT_EQ(gdb.ask("G11111111" + registers.substr(8)), "OK");
    EXPECT_EQ(gdb.ask("g"), registers);
    EXPECT_EQ(gdb.ask("p4"), "78563412");
    EXPECT_EQ(gdb.ask("p21"), "xxxxxxxx");
    EXPECT_EQ(gdb.ask("X1000fffd,3:a}\x03}]"), "OK");
    EXPECT_EQ(gdb.ask("m1000fffd,100"), "61237d");
}

TEST_F(GdbStub, MalformedPacketsGetAnError) {
    const Remote gdb(port);
    for (const auto& packets : std::initializer_list<std::vector<const char*>>{
             {"m", "m,", "m100000", "m100000,0", "m0,4", "mffffffff,ffffffff", "m100000000,4"},
             {"m2000000,4", "m20000000,4", "M100000,2:00", "M100000,1:0", "M100000,1:zz"},
             {"M1000ffff,2:0000", "M80000000,1:00", "M1000,1:00", "X100000,1:}"},
             {"p", "p-1", "p1000", "P1", "P1=00", "P21=00000000", "G00"},
             {"H", "Hg6", "Hx1", "T0", "T6", "Z", "Z0,x,2", "Z2,100000,4", "Z2,10000000,ffffffff"},
             {"vCont", "vCont;", "vCont;x", "vCont;c:6", "vCont;;c"},
             {"qXfer:features:read:other.xml:0,10", "qXfer:threads:read::ffffffff,10"}}) {
        for (const char* packet : packets) {
            EXPECT_EQ(gdb.ask(packet), "E01") << packet;
        }
    }
    for (const char* packet : {"", "!", "qUnknown", "Z5,0,0", "qXfer:auxv:read::0,10"}) {
        EXPECT_EQ(gdb.ask(packet), "") << packet;
    }
    EXPECT_LE(gdb.ask("m10000000,ffffffff").size(), 0x4000);
    gdb.write("$g#00");
    EXPECT_EQ(gdb.read(), '-');
    EXPECT_EQ(gdb.ask("D"), "OK");
    expect_job_to_end();
}

TEST_F(GdbStub, RandomPacketsAreAllAnswered) {
    const Remote gdb(port);
    std::mt19937 random(1);
    const std::vector<std::string> starts{"m",  "M", "X", "p", "P",     "G",
                                          "Hg", "T", "Z", "z", "qXfer:"};
    const std::vector<std::string> parts{
        "0", "1", "2",  "4", "20",   "42",   "ff",       "}",        ",",        ",",
        ":", "=", "-1", ";", "\xff", "1000", "10000000", "80000000", "ffffffff", "11fffe"};
    for (int i = 0; i < 3000; ++i) {
        std::string packet = starts[random() % starts.size()];
        for (unsigned count = random() % 7; count > 0; --count) {
            packet += parts[random() % parts.size()];
        }
        ASSERT_NE(gdb.ask(packet), "(closed)") << packet;
    }
}

TEST_F(GdbStub, APeerThatIsNoDebuggerIsDropped) {
    for (const std::string& bytes :
         {std::string("POST / HTTP/1.1\r\n\r\n$D#44"), '$' + std::string(0x4001, 'm')}) {
        const Remote peer(port);
        peer.write(bytes);
        EXPECT_EQ(peer.receive(), "(closed)");
    }
    EXPECT_EQ(Remote(port).ask("?"), "T05thread:1;");
    EXPECT_FALSE(driver.has_reply());
}

TEST_F(GdbStub, APeerThatNeverReadsCannotHoldUpTheHost) {
    const Remote peer(port);
    for (int i = 0; i < 2000; ++i) {
        peer.send("m10000000,1fff");
    }
    machine->pause();
    machine->resume();
    machine->reset();
}

TEST(GdbKey, WithoutItThereIsNoSocket) {
    const auto descriptors = [] {
        return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
    };
    const auto before = descriptors();
    const Machine machine;
    EXPECT_EQ(descriptors(), before);
}

}  // namespace
}  // namespace npu::test
