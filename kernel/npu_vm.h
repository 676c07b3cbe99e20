/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef NPU_VM_H
#define NPU_VM_H

#include <drm/drm_gpuvm.h>

struct npu_device;
struct npu_pt;

/**
 * struct npu_vm - A client's address space
 * @base: the mappings. Its reservation protects them, @root and @user_mappings.
 * @root: the root page table
 * @space: the firmware's name for the address space
 * @user_mappings: mappings other than save areas
 * @imported_bytes: the size of the imported buffers that have a mapping
 * @used: set, under &npu_device.lock, when the first job is sent
 */
struct npu_vm {
	struct drm_gpuvm base;
	struct npu_pt *root;
	u64 space;
	unsigned int user_mappings;
	atomic64_t imported_bytes;
	bool used;
};

struct npu_vm *npu_vm_create(struct npu_device *ndev);
void npu_vm_destroy(struct npu_vm *vm);
int npu_vm_map(struct npu_vm *vm, u64 address, u64 size, struct drm_gem_object *obj, u64 offset,
	       u64 permissions);
int npu_vm_unmap(struct npu_vm *vm, u64 address, u64 size);
int npu_vm_bind_ioctl(struct drm_device *drm, void *data, struct drm_file *file);

#endif /* NPU_VM_H */
