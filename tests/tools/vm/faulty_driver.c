// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Takes the driver's place, and misbehaves as the word written to its parameter says. */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/slab.h>

static int* volatile nowhere;

static noinline void leak(void) {
    /* Several, since a stale pointer on a stack can hide one. */
    for (int i = 0; i < 4; i++)
        WRITE_ONCE(nowhere, kzalloc(200, GFP_KERNEL)); /* leaks here */
    WRITE_ONCE(nowhere, NULL);
}

static noinline void freeze(void* unused) {
    static atomic_t arrived;

    if (atomic_inc_return(&arrived) == num_online_cpus())
        pr_err("every CPU is frozen\n");
    asm volatile("1: jmp 1b"); /* spins here */
}

static int misbehave(const char* word, const struct kernel_param* parameter) {
    if (sysfs_streq(word, "warn"))
        WARN_ON(1);
    if (sysfs_streq(word, "oops"))
        *nowhere = 1; /* oopses here */
    if (sysfs_streq(word, "freeze"))
        on_each_cpu(freeze, NULL, false);
    if (sysfs_streq(word, "leak"))
        leak();
    if (sysfs_streq(word, "overflow")) {
        nowhere = kzalloc(8, GFP_KERNEL);
        nowhere[2] = 1; /* overflows here */
        kfree(nowhere);
    }
    return 0;
}
module_param_call(misbehave, misbehave, NULL, NULL, 0200);

static int faulty_probe(struct pci_dev* pdev, const struct pci_device_id* id) {
    return 0;
}

static const struct pci_device_id faulty_ids[] = {{PCI_DEVICE(0x1234, 0x4e50)}, {}};

static struct pci_driver faulty_driver = {
    .name = "npu",
    .id_table = faulty_ids,
    .probe = faulty_probe,
};
module_pci_driver(faulty_driver);

MODULE_DESCRIPTION("A faulty driver, for npu-vm's tests");
MODULE_LICENSE("Dual MIT/GPL");
