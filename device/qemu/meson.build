# SPDX-License-Identifier: GPL-2.0-or-later
# This folder becomes hw/misc/npu in QEMU's tree, together with libnpu-sim and its headers.
npu_sim = declare_dependency(link_args: ['-L' + meson.current_source_dir(),
                                         '-lnpu-sim',
                                         '-Wl,-rpath,$ORIGIN/../lib'])
system_ss.add(when: 'CONFIG_PCI_EXPRESS',
              if_true: [files('npu-core.c', 'npu-dma.c', 'npu-iotlb.c', 'npu-pci.c'), npu_sim])
system_ss.add(when: 'CONFIG_PLATFORM_BUS', if_true: files('npu-platform.c'))
system_ss.add(when: 'CONFIG_VIRTIO_9P', if_true: files('npu-view.c'))
