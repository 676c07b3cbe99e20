/*
 * 9p exports for a guest that is not trusted, which npu-vm uses
 *
 *   -device npu-view,id=NAME,rules=FILE    the host's tree, read-only, with
 *                                          all left out that no rule shows
 *   -device npu-view,id=NAME,folder=DIR    one writable folder, in which no
 *                                          device or set-ID file can be made
 *
 * Either adds the fsdev NAME, which is the "local" driver behind our checks.
 * They are made in the server, so they hold whatever the guest mounts or
 * sends, and need no privilege on the host.
 *
 * FILE has null-terminated rules: a letter of NpuRule, and an absolute path
 * that has no symbolic link before its last name. The server never follows a
 * link. The guest does, and so reaches only what the rules show.
 *
 * The property "refused" lists the files that the guest last asked for in
 * vain although the host has them, oldest first, as file:// URIs.
 *
 * Reading "stale" reads FILE again, which may have gained rules. It is true,
 * once, if anything that the guest may have cached is no longer so.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "fsdev/qemu-fsdev.h"
#include "hw/9pfs/9p.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/config-file.h"
#include "qemu/lockable.h"
#include "qemu/module.h"
#include "qemu/option.h"
#include "qom/object.h"

#define TYPE_NPU_VIEW "npu-view"
OBJECT_DECLARE_SIMPLE_TYPE(NpuView, NPU_VIEW)

#define NPU_REFUSALS_KEPT 64
#define NPU_STAMPS_KEPT (1 << 18)

/*
 * A path that has a rule is visible if its folder is. The rule decides about
 * what is below it, as far as the next rule.
 */
typedef enum NpuRule {
    NPU_RULE_NONE = 0,
    NPU_RULE_ALL = 'a',
    NPU_RULE_PUBLIC = 'p',      /* what every user of the host may read */
    NPU_RULE_EMPTY = 'e',
    NPU_RULE_INHERIT = 'i',     /* as if this path had no rule */
} NpuRule;

struct NpuView {
    DeviceState parent;
    char *rules_file;
    char *folder;

    FileOperations ops;

    QemuRecMutex lock;          /* for the rest, which 9p's threads share */
    GHashTable *rules;          /* NpuRule by path */
    GHashTable *stamps;         /* of each path, when the guest first saw it */
    GHashTable *listings;       /* the path of each open DIR */
    GQueue refused;
};

static NpuView *npu_view_of(FsContext *ctx)
{
    V9fsState *server = container_of(ctx, V9fsState, ctx);

    return container_of(server->ops, NpuView, ops);
}

/* The local driver's paths are "." and "./usr/bin". */
static const char *npu_absolute(const V9fsPath *path)
{
    return path->data && path->data[0] == '.' ? path->data + 1 : NULL;
}

static bool npu_is_public(const char *path)
{
    struct stat st;

    return !lstat(path, &st) && (st.st_mode & S_IROTH) &&
           (!S_ISDIR(st.st_mode) || (st.st_mode & S_IXOTH));
}

static NpuRule npu_rule_at(NpuView *view, const char *path)
{
    QEMU_LOCK_GUARD(&view->lock);
    return GPOINTER_TO_INT(g_hash_table_lookup(view->rules, path));
}

static bool npu_view_shows(NpuView *view, const char *path)
{
    g_autofree char *prefix = g_strdup(path);
    NpuRule above = npu_rule_at(view, "/");
    char *end = prefix;

    while (*end) {
        char *next = strchrnul(end + 1, '/');
        const char separator = *next;
        NpuRule rule;

        *next = '\0';
        rule = npu_rule_at(view, prefix);
        if (rule != NPU_RULE_NONE && rule != NPU_RULE_INHERIT) {
            above = rule;
        } else if (above != NPU_RULE_ALL &&
                   (above != NPU_RULE_PUBLIC || !npu_is_public(prefix))) {
            if (rule == NPU_RULE_NONE) {
                return false;
            }
            above = NPU_RULE_EMPTY;
        }
        *next = separator;
        end = next;
    }
    return true;
}

static void npu_view_note_refusal(NpuView *view, const char *path)
{
    GList *earlier;

    QEMU_LOCK_GUARD(&view->lock);
    earlier = g_queue_find_custom(&view->refused, path, (GCompareFunc)strcmp);
    if (earlier) {
        g_free(earlier->data);
        g_queue_delete_link(&view->refused, earlier);
    } else if (view->refused.length == NPU_REFUSALS_KEPT) {
        g_free(g_queue_pop_head(&view->refused));
    }
    g_queue_push_tail(&view->refused, g_strdup(path));
}

/* To the guest, a hidden file is one that does not exist. */
static bool npu_admit(FsContext *ctx, V9fsPath *path)
{
    NpuView *view = npu_view_of(ctx);
    const char *absolute = npu_absolute(path);
    struct stat st;

    if (absolute && npu_view_shows(view, absolute)) {
        return true;
    }
    if (absolute && !local_ops.lstat(ctx, path, &st)) {
        npu_view_note_refusal(view, absolute);
    }
    errno = ENOENT;
    return false;
}

/* Never zero, which stands for no file. A folder's list is not cached. */
static gpointer npu_stamp(const struct stat *st)
{
    uint64_t changed = S_ISDIR(st->st_mode) ? st->st_mode :
                       st->st_ctim.tv_sec * 1000000000ull + st->st_ctim.tv_nsec;

    return GSIZE_TO_POINTER(((changed * 31 + st->st_ino) << 1) | 1);
}

static int npu_lstat(FsContext *ctx, V9fsPath *path, struct stat *st)
{
    NpuView *view = npu_view_of(ctx);
    const char *absolute = npu_absolute(path);
    int result = npu_admit(ctx, path) ? local_ops.lstat(ctx, path, st) : -1;
    int error = errno;

    WITH_QEMU_LOCK_GUARD(&view->lock) {
        if (absolute && !g_hash_table_contains(view->stamps, absolute) &&
            g_hash_table_size(view->stamps) < NPU_STAMPS_KEPT) {
            g_hash_table_insert(view->stamps, g_strdup(absolute),
                                result ? NULL : npu_stamp(st));
        }
    }
    errno = error;
    return result;
}

static ssize_t npu_readlink(FsContext *ctx, V9fsPath *path, char *target,
                            size_t size)
{
    return npu_admit(ctx, path) ? local_ops.readlink(ctx, path, target, size)
                                : -1;
}

static int npu_open(FsContext *ctx, V9fsPath *path, int flags,
                    V9fsFidOpenState *fs)
{
    return npu_admit(ctx, path) ? local_ops.open(ctx, path, flags, fs) : -1;
}

static ssize_t npu_lgetxattr(FsContext *ctx, V9fsPath *path, const char *name,
                             void *value, size_t size)
{
    return npu_admit(ctx, path) ?
           local_ops.lgetxattr(ctx, path, name, value, size) : -1;
}

static ssize_t npu_llistxattr(FsContext *ctx, V9fsPath *path, void *names,
                              size_t size)
{
    return npu_admit(ctx, path) ? local_ops.llistxattr(ctx, path, names, size)
                                : -1;
}

static int npu_opendir(FsContext *ctx, V9fsPath *path, V9fsFidOpenState *fs)
{
    NpuView *view = npu_view_of(ctx);

    if (!npu_admit(ctx, path) || local_ops.opendir(ctx, path, fs) < 0) {
        return -1;
    }
    QEMU_LOCK_GUARD(&view->lock);
    g_hash_table_insert(view->listings, fs->dir.stream,
                        g_strdup(npu_absolute(path)));
    return 0;
}

static int npu_closedir(FsContext *ctx, V9fsFidOpenState *fs)
{
    NpuView *view = npu_view_of(ctx);

    WITH_QEMU_LOCK_GUARD(&view->lock) {
        g_hash_table_remove(view->listings, fs->dir.stream);
    }
    return local_ops.closedir(ctx, fs);
}

static struct dirent *npu_readdir(FsContext *ctx, V9fsFidOpenState *fs)
{
    NpuView *view = npu_view_of(ctx);
    g_autofree char *folder = NULL;

    WITH_QEMU_LOCK_GUARD(&view->lock) {
        folder = g_strdup(g_hash_table_lookup(view->listings, fs->dir.stream));
    }
    if (!folder) {
        errno = EBADF;
        return NULL;
    }
    for (;;) {
        g_autofree char *path = NULL;
        struct dirent *entry;

        errno = 0;
        entry = local_ops.readdir(ctx, fs);
        if (!entry || !strcmp(entry->d_name, ".") ||
            !strcmp(entry->d_name, "..")) {
            return entry;
        }
        path = g_strconcat(folder, "/", entry->d_name, NULL);
        if (npu_view_shows(view, path)) {
            return entry;
        }
    }
}

/* On the host, such a file would lend QEMU's rights to whoever finds it. */
static bool npu_refuse_mode(mode_t mode)
{
    if (S_ISCHR(mode) || S_ISBLK(mode) || (mode & (S_ISUID | S_ISGID))) {
        errno = EPERM;
        return true;
    }
    return false;
}

static int npu_mknod(FsContext *ctx, V9fsPath *dir, const char *name,
                     FsCred *cred)
{
    return npu_refuse_mode(cred->fc_mode) ?
           -1 : local_ops.mknod(ctx, dir, name, cred);
}

static int npu_open2(FsContext *ctx, V9fsPath *dir, const char *name, int flags,
                     FsCred *cred, V9fsFidOpenState *fs)
{
    return npu_refuse_mode(cred->fc_mode) ?
           -1 : local_ops.open2(ctx, dir, name, flags, cred, fs);
}

static int npu_chmod(FsContext *ctx, V9fsPath *path, FsCred *cred)
{
    struct stat st;

    if (local_ops.lstat(ctx, path, &st) < 0 ||
        (!S_ISDIR(st.st_mode) && npu_refuse_mode(cred->fc_mode))) {
        return -1;
    }
    return local_ops.chmod(ctx, path, cred);
}

static bool npu_view_read_rules(NpuView *view, Error **errp)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    gsize size;

    if (!g_file_get_contents(view->rules_file, &text, &size, &error)) {
        error_setg(errp, "%s", error->message);
        return false;
    }
    QEMU_LOCK_GUARD(&view->lock);
    g_hash_table_remove_all(view->rules);
    for (char *rule = text; rule < text + size; rule += strlen(rule) + 1) {
        if (!rule[0] || !strchr("apei", rule[0]) || rule[1] != '/') {
            error_setg(errp, "'%s' is no rule", rule);
            return false;
        }
        g_hash_table_insert(view->rules, g_strdup(rule + 1),
                            GINT_TO_POINTER(rule[0]));
    }
    return true;
}

static void npu_view_realize(DeviceState *dev, Error **errp)
{
    NpuView *view = NPU_VIEW(dev);
    QemuOpts *opts;

    if (!dev->id || !view->rules_file == !view->folder) {
        error_setg(errp, "give 'id', and either 'rules' or 'folder'");
        return;
    }
    view->ops = local_ops;
    if (view->folder) {
        view->ops.mknod = npu_mknod;
        view->ops.open2 = npu_open2;
        view->ops.chmod = npu_chmod;
    } else if (npu_view_read_rules(view, errp)) {
        view->ops.lstat = npu_lstat;
        view->ops.readlink = npu_readlink;
        view->ops.open = npu_open;
        view->ops.lgetxattr = npu_lgetxattr;
        view->ops.llistxattr = npu_llistxattr;
        view->ops.opendir = npu_opendir;
        view->ops.closedir = npu_closedir;
        view->ops.readdir = npu_readdir;
    } else {
        return;
    }

    opts = qemu_opts_create(qemu_find_opts("fsdev"), dev->id, true, errp);
    if (!opts) {
        return;
    }
    qemu_opt_set(opts, "fsdriver", "local", &error_abort);
    qemu_opt_set(opts, "path", view->folder ?: "/", &error_abort);
    qemu_opt_set(opts, "security_model", "none", &error_abort);
    qemu_opt_set(opts, "multidevs", "remap", &error_abort);
    qemu_opt_set_bool(opts, "readonly", !view->folder, &error_abort);
    if (!qemu_fsdev_add(opts, errp)) {
        get_fsdev_fsentry(dev->id)->ops = &view->ops;
    }
    qemu_opts_del(opts);
}

static char *npu_view_get_refused(Object *obj, Error **errp)
{
    NpuView *view = NPU_VIEW(obj);
    GString *lines = g_string_new("");

    QEMU_LOCK_GUARD(&view->lock);
    for (GList *path = view->refused.head; path; path = path->next) {
        g_autofree char *uri = g_filename_to_uri(path->data, NULL, NULL);

        g_string_append_printf(lines, "%s\n", uri);
    }
    return g_string_free(lines, false);
}

static gpointer npu_stamp_now(NpuView *view, const char *path, bool was_shown)
{
    struct stat st;

    if (lstat(*path ? path : "/", &st) < 0 ||
        (!was_shown && !npu_view_shows(view, path))) {
        return NULL;
    }
    return npu_stamp(&st);
}

static bool npu_view_get_stale(Object *obj, Error **errp)
{
    NpuView *view = NPU_VIEW(obj);
    GHashTableIter each;
    gpointer path, stamp;
    bool stale = false;

    if (!view->rules_file || !npu_view_read_rules(view, errp)) {
        return false;
    }
    QEMU_LOCK_GUARD(&view->lock);
    if (g_hash_table_size(view->stamps) == NPU_STAMPS_KEPT) {
        g_hash_table_remove_all(view->stamps);
        return true;
    }
    g_hash_table_iter_init(&each, view->stamps);
    while (g_hash_table_iter_next(&each, &path, &stamp)) {
        gpointer now = npu_stamp_now(view, path, stamp != NULL);

        stale |= now != stamp;
        g_hash_table_iter_replace(&each, now);
    }
    return stale;
}

static void npu_view_init(Object *obj)
{
    NpuView *view = NPU_VIEW(obj);

    view->rules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    view->listings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    view->stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    qemu_rec_mutex_init(&view->lock);
}

static void npu_view_finalize(Object *obj)
{
    NpuView *view = NPU_VIEW(obj);

    g_queue_clear_full(&view->refused, g_free);
    qemu_rec_mutex_destroy(&view->lock);
    g_hash_table_destroy(view->stamps);
    g_hash_table_destroy(view->listings);
    g_hash_table_destroy(view->rules);
}

static const Property npu_view_properties[] = {
    DEFINE_PROP_STRING("rules", NpuView, rules_file),
    DEFINE_PROP_STRING("folder", NpuView, folder),
};

static void npu_view_class_init(ObjectClass *oc, void *data)
{
    DeviceClass *dc = DEVICE_CLASS(oc);

    dc->realize = npu_view_realize;
    /* An fsdev cannot be removed, and ours points into the device. */
    dc->hotpluggable = false;
    dc->desc = "Restricted 9p export";
    set_bit(DEVICE_CATEGORY_STORAGE, dc->categories);
    device_class_set_props(dc, npu_view_properties);
    object_class_property_add_str(oc, "refused", npu_view_get_refused, NULL);
    object_class_property_add_bool(oc, "stale", npu_view_get_stale, NULL);
}

static const TypeInfo npu_view_types[] = {
    {
        .name = TYPE_NPU_VIEW,
        .parent = TYPE_DEVICE,
        .instance_size = sizeof(NpuView),
        .instance_init = npu_view_init,
        .instance_finalize = npu_view_finalize,
        .class_init = npu_view_class_init,
    },
};

DEFINE_TYPES(npu_view_types)
