// SPDX-License-Identifier: MIT
// remapping LOWER HIGHER, which are two PCI devices' folders in sysfs, in the order of their BARs.
// One thread switches LOWER's BAR off and on, while another reads HIGHER's first register.
#include <err.h>
#include <fcntl.h>
#include <linux/pci_regs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { kSwitches = 4000 };

static const volatile uint32_t* watched;
static atomic_bool done;

static int open_in(const char* folder, const char* name) {
    const int fd = openat(open(folder, O_RDONLY), name, O_RDWR);
    if (fd < 0) {
        err(1, "%s/%s", folder, name);
    }
    return fd;
}

static void set_command(int config, uint16_t command) {
    if (pwrite(config, &command, sizeof command, PCI_COMMAND) < 0) {
        err(1, "the command register");
    }
}

static void* switch_bar(void* folder) {
    const int config = open_in(folder, "config");
    for (int i = 0; i < kSwitches; ++i) {
        set_command(config, i % 2 == 0 ? 0 : PCI_COMMAND_MEMORY);
    }
    done = 1;
    return NULL;
}

int main(int argc, char** argv) {
    if (argc != 3) {
        errx(2, "usage: remapping LOWER HIGHER");
    }
    set_command(open_in(argv[2], "config"), PCI_COMMAND_MEMORY);
    watched = mmap(NULL, 4096, PROT_READ, MAP_SHARED, open_in(argv[2], "resource0"), 0);
    if (watched == MAP_FAILED) {
        err(1, "mmap");
    }
    const uint32_t first = *watched;

    pthread_t thread;
    pthread_create(&thread, NULL, switch_bar, argv[1]);
    unsigned long reads = 0, wrong = 0;
    for (; !done; ++reads) {
        wrong += *watched != first;
    }
    pthread_join(thread, NULL);
    printf("first=%#x\nreads=%lu\nwrong=%lu\n", first, reads, wrong);
    return 0;
}
