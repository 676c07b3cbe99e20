// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Address spaces: which buffer is mapped where, and when its pages may go. */

#include <drm/drm_drv.h>
#include <drm/drm_exec.h>

#include <hw/mmu.h>

#include "npu_device.h"
#include "npu_file.h"
#include "npu_gem.h"
#include "npu_mailbox.h"
#include "npu_pt.h"
#include "npu_trace.h"
#include "npu_vm.h"

static void npu_vm_free(struct drm_gpuvm *gpuvm)
{
	kfree(container_of(gpuvm, struct npu_vm, base));
}

static const struct drm_gpuvm_ops npu_vm_ops = {
	.vm_free = npu_vm_free,
};

struct npu_vm *npu_vm_create(struct npu_device *ndev)
{
	struct drm_gem_object *resv_obj;
	struct npu_vm *vm;

	vm = kzalloc_obj(*vm, GFP_KERNEL_ACCOUNT);
	if (!vm)
		return ERR_PTR(-ENOMEM);

	vm->root = npu_pt_create(ndev->drm.dev);
	if (!vm->root)
		goto err_free;

	resv_obj = drm_gpuvm_resv_object_alloc(&ndev->drm);
	if (!resv_obj)
		goto err_free_root;

	vm->space = atomic64_inc_return(&ndev->last_space);
	drm_gpuvm_init(&vm->base, "npu", 0, &ndev->drm, resv_obj, NPU_VA_USER_START,
		       NPU_VA_END - NPU_VA_USER_START, 0, 0, &npu_vm_ops);
	drm_gem_object_put(resv_obj);
	return vm;

err_free_root:
	npu_pt_free(ndev->drm.dev, vm->root);
err_free:
	kfree(vm);
	return ERR_PTR(-ENOMEM);
}

/* Waits until the device has let go of what was unmapped, and frees the emptied tables. */
static void npu_vm_flush(struct npu_vm *vm, struct list_head *unlinked)
{
	struct npu_device *ndev = to_npu_device(vm->base.drm);
	bool used;

	/* The lock orders the cleared entries ahead of a first job that races with this. */
	scoped_guard(spinlock_irq, &ndev->lock)
		used = vm->used;

	if (used)
		npu_mailbox_invalidate(ndev, vm->space);
	npu_pt_free_list(ndev->drm.dev, unlinked);
}

/*
 * A dma-buf can be imported again and again, and each import that is mapped takes
 * its whole size in bus addresses and IOMMU tables, which nobody is charged for.
 * Returns what a buffer counts towards the limit that keeps those in bounds.
 */
static u64 npu_vm_imported_size(const struct drm_gem_object *obj)
{
	return obj->import_attach ? obj->size : 0;
}

static int npu_vm_insert(struct npu_vm *vm, struct drm_gpuva *va, u64 permissions,
			 struct list_head *unlinked)
{
	bool user = va->va.addr < NPU_VA_USER_END;
	struct drm_gpuvm_bo *vm_bo;
	u64 mapped, imported;
	int err;

	if (user && vm->user_mappings == NPU_MAX_FILE_MAPPINGS)
		return -ENOSPC;

	vm_bo = drm_gpuvm_bo_obtain_locked(&vm->base, va->gem.obj);
	if (IS_ERR(vm_bo))
		return PTR_ERR(vm_bo);

	imported = list_empty(&vm_bo->list.gpuva) ? npu_vm_imported_size(va->gem.obj) : 0;
	if (imported && atomic64_read(&vm->imported_bytes) + imported > npu_bo_max_size())
		err = -ENOSPC;
	else
		err = drm_gpuva_insert(&vm->base, va);
	if (err)
		goto out_put;

	err = npu_pt_map(vm->base.drm->dev, vm->root, va->va.addr, va->va.range,
			 to_npu_bo(va->gem.obj)->sgt, va->gem.offset, permissions, &mapped);
	if (err) {
		npu_pt_unmap(vm->root, va->va.addr, mapped, unlinked);
		drm_gpuva_remove(va);
		goto out_put;
	}

	drm_gpuva_link(va, vm_bo);
	vm->user_mappings += user;
	atomic64_add(imported, &vm->imported_bytes);
	trace_npu_vm_map(vm, va);
out_put:
	drm_gpuvm_bo_put(vm_bo);
	return err;
}

/* The caller has checked the range. The mapping takes its own reference to @obj. */
int npu_vm_map(struct npu_vm *vm, u64 address, u64 size, struct drm_gem_object *obj, u64 offset,
	       u64 permissions)
{
	LIST_HEAD(unlinked);
	struct drm_gpuva *va;
	struct drm_exec exec;
	int err;

	va = kzalloc_obj(*va, GFP_KERNEL_ACCOUNT);
	if (!va)
		return -ENOMEM;

	va->va.addr = address;
	va->va.range = size;
	va->gem.obj = obj;
	va->gem.offset = offset;

	err = npu_bo_get_dma(to_npu_bo(obj));
	if (err)
		goto err_free;

	drm_exec_init(&exec, DRM_EXEC_INTERRUPTIBLE_WAIT, 2);
	drm_exec_until_all_locked(&exec) {
		err = drm_gpuvm_prepare_vm(&vm->base, &exec, 0);
		if (!err)
			err = drm_exec_lock_obj(&exec, obj);
		drm_exec_retry_on_contention(&exec);
	}
	if (!err)
		err = npu_vm_insert(vm, va, permissions, &unlinked);
	drm_exec_fini(&exec);
	if (!err)
		return 0;

	/* A running job may have seen the part that was mapped. */
	npu_vm_flush(vm, &unlinked);
	npu_bo_put_dma(to_npu_bo(obj));
err_free:
	kfree(va);
	return err;
}

/* Takes a mapping out of the tree and the tables. Its pages stay pinned. */
static void npu_vm_remove(struct npu_vm *vm, struct drm_gpuva *va, struct list_head *unlinked)
{
	trace_npu_vm_unmap(vm, va);
	npu_pt_unmap(vm->root, va->va.addr, va->va.range, unlinked);
	vm->user_mappings -= va->va.addr < NPU_VA_USER_END;
	drm_gpuva_remove(va);
}

/* Lets go of the buffer of a mapping that the device can no longer reach. */
static void npu_vm_release(struct npu_vm *vm, struct drm_gpuva *va)
{
	struct drm_gem_object *obj = va->gem.obj;

	npu_bo_put_dma(to_npu_bo(obj));

	/* Unlinking may drop the last other reference, and the lock is in the buffer. */
	drm_gem_object_get(obj);
	dma_resv_lock(obj->resv, NULL);
	if (list_is_singular(&va->vm_bo->list.gpuva))
		atomic64_sub(npu_vm_imported_size(obj), &vm->imported_bytes);
	drm_gpuva_unlink(va);
	dma_resv_unlock(obj->resv);
	drm_gem_object_put(obj);
	kfree(va);
}

/* Fails only if there is no such mapping. */
int npu_vm_unmap(struct npu_vm *vm, u64 address, u64 size)
{
	LIST_HEAD(unlinked);
	struct drm_gpuva *va;

	dma_resv_lock(drm_gpuvm_resv(&vm->base), NULL);
	va = drm_gpuva_find(&vm->base, address, size);
	if (va)
		npu_vm_remove(vm, va, &unlinked);
	dma_resv_unlock(drm_gpuvm_resv(&vm->base));
	if (!va)
		return -ENOENT;

	npu_vm_flush(vm, &unlinked);
	npu_vm_release(vm, va);
	return 0;
}

/*
 * The queues are gone, and the device drops its TLB before it runs a job of any
 * other address space. So nothing needs invalidating, and nothing else has @vm.
 */
void npu_vm_destroy(struct npu_vm *vm)
{
	struct device *dev = vm->base.drm->dev;
	struct drm_gpuva *va, *next;
	LIST_HEAD(unlinked);

	drm_gpuvm_for_each_va_safe(va, next, &vm->base) {
		npu_vm_remove(vm, va, &unlinked);
		npu_vm_release(vm, va);
		cond_resched();
	}
	npu_pt_free_list(dev, &unlinked);
	npu_pt_free(dev, vm->root);
	drm_gpuvm_put(&vm->base);
}

static int npu_vm_bind_map(struct drm_file *file, const struct drm_npu_vm_bind *args)
{
	struct npu_file *nfile = file->driver_priv;
	u64 permissions = NPU_PTE_READ;
	struct drm_gem_object *obj;
	int err = -EINVAL;

	if (args->flags & ~DRM_NPU_VM_BIND_READ_ONLY)
		return -EINVAL;
	if (!(args->flags & DRM_NPU_VM_BIND_READ_ONLY))
		permissions |= NPU_PTE_WRITE;

	obj = drm_gem_object_lookup(file, args->handle);
	if (!obj)
		return -ENOENT;

	if (args->offset <= obj->size && args->size <= obj->size - args->offset)
		err = npu_vm_map(nfile->vm, args->address, args->size, obj, args->offset,
				 permissions);
	drm_gem_object_put(obj);
	return err;
}

int npu_vm_bind_ioctl(struct drm_device *drm, void *data, struct drm_file *file)
{
	struct npu_file *nfile = file->driver_priv;
	const struct drm_npu_vm_bind *args = data;
	int idx, err = -EINVAL;

	if (args->pad || !args->size || !npu_va_is_user_range(args->address, args->size) ||
	    !IS_ALIGNED(args->address | args->size | args->offset, NPU_PAGE_SIZE))
		return -EINVAL;

	if (!drm_dev_enter(drm, &idx))
		return -ENODEV;

	if (args->op == DRM_NPU_VM_OP_MAP)
		err = npu_vm_bind_map(file, args);
	else if (args->op == DRM_NPU_VM_OP_UNMAP && !args->flags && !args->handle && !args->offset)
		err = npu_vm_unmap(nfile->vm, args->address, args->size);

	drm_dev_exit(idx);
	return err;
}
