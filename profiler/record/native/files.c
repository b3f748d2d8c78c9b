#include "record/native/files.h"

#include "base/memory.h"
#include "base/say.h"
#include "record/build_id_cache.h"
#include "symbols/elf_file.h"
#include "symbols/replaced.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COPY_AT_ONCE_MAX = 16 << 20, /* a larger copy would hold up the unwinder, and lose samples */
    COMPLAINTS_MAX = 5,
};

struct clf_file {
    const char *path, *build_id; /* as the recording has them; the second may be NULL */
    struct clf_perf_mmap last;   /* its latest mapping, as it came, by which it can be reopened */
    int fd;                      /* or -1 */
    bool needs_copy; /* it has no build-id and is not at its path here, so `path` is in the cache */
    bool is_denied, is_hit, is_kept, is_unread, is_overwritten;
    bool is_lent; /* the unwinder has mapped the file itself, as it was at `changed_at` */
    struct timespec changed_at;
};

static void read_build_id(const char *path, char hex[CLF_PERF_HEX_SIZE])
{
    const char *problem;
    struct clf_object *object = clf_object_open_exactly(path, NULL, &problem);
    char *id = object ? clf_elf_build_id(object->elf) : NULL;
    snprintf(hex, CLF_PERF_HEX_SIZE, "%s", id ? id : "");
    free(id);
    clf_object_close(object);
}

static void read_build_id_of(int fd, char hex[CLF_PERF_HEX_SIZE])
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    read_build_id(path, hex);
}

/* An overlay file system may put a layer's number in the high bits. */
static bool has_inode(const struct stat *status, const struct clf_perf_mmap *mmap)
{
    return (uint32_t)status->st_ino == (uint32_t)mmap->inode;
}

static bool is_mapped_file(int fd, const struct clf_perf_mmap *mmap)
{
    struct stat status;
    char hex[CLF_PERF_HEX_SIZE];
    if (!*mmap->build_id)
        return fstat(fd, &status) == 0 && has_inode(&status, mmap);
    read_build_id_of(fd, hex);
    return strcmp(hex, mmap->build_id) == 0;
}

/* Takes `path`, and frees it. */
static int try_path(char *path, const struct clf_perf_mmap *mmap, bool *is_denied)
{
    errno = 0;
    int fd = clf_open_regular(path);
    *is_denied |= fd < 0 && (errno == EPERM || errno == EACCES);
    free(path);
    if (fd < 0 || is_mapped_file(fd, mmap))
        return fd;
    close(fd);
    return -1;
}

/* map_files reaches any mapped file, but needs a privilege. `exe` reaches a deleted program. */
static int open_mapped(const struct clf_perf_mmap *mmap, const pid_t *ancestors, bool *is_denied)
{
    *is_denied = false;
    int fd = try_path(
        clf_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mmap->pid, mmap->start, mmap->end),
        mmap, is_denied);
    if (fd < 0)
        fd = try_path(clf_format("/proc/%d/root%s", mmap->pid, mmap->path), mmap, is_denied);
    if (fd < 0)
        fd = try_path(clf_format("/proc/%d/exe", mmap->pid), mmap, is_denied);
    if (fd < 0)
        fd = try_path(clf_format("%s", mmap->path), mmap, is_denied);
    for (bool ignored = false; fd < 0 && *ancestors; ancestors++)
        fd = try_path(clf_format("/proc/%d/root%s", *ancestors, mmap->path), mmap, &ignored);
    return fd;
}

/* `cp` writes over a file in place, so one that we hold open may have become another. */
static bool is_overwritten(const struct clf_file *file)
{
    char hex[CLF_PERF_HEX_SIZE];
    read_build_id_of(file->fd, hex);
    return strcmp(hex, file->build_id) != 0;
}

static bool is_cached(const char *build_id)
{
    char *copy = clf_perf_cache_path(build_id, "elf");
    bool exists = access(copy, R_OK) == 0;
    free(copy);
    return exists;
}

static void keep(struct clf_file *file)
{
    if (file->is_kept || !file->is_hit || file->fd < 0)
        return;
    file->is_overwritten = file->build_id && is_overwritten(file);
    if (file->is_overwritten)
        file->is_kept = is_cached(file->build_id);
    else if (file->build_id)
        file->is_kept = clf_cache_keep(file->fd, file->path, file->build_id, "elf");
    else if (file->needs_copy)
        file->is_kept = access(file->path, R_OK) == 0 || clf_cache_copy(file->fd, file->path);
}

static void let_go(struct clf_file *file)
{
    keep(file);
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

static void hold(struct clf_files *files, struct clf_file *file, int fd)
{
    if (fd < 0)
        return;
    if (!files->held)
        files->held = clf_alloc(files->held_max, sizeof file);
    struct clf_file **slot = &files->held[files->held_count++ % files->held_max];
    if (*slot)
        let_go(*slot);
    *slot = file;
    file->fd = fd;
}

static struct clf_file *get_file(struct clf_files *files, const char *path, const char *build_id)
{
    const char *key[] = {clf_intern_string(&files->strings, path),
                         build_id && *build_id ? clf_intern_string(&files->strings, build_id)
                                               : NULL};
    uint32_t known = files->keys.count, number = clf_intern(&files->keys, key, sizeof key);
    if (number == known) {
        files->all = clf_grow(files->all, known, sizeof *files->all);
        files->all[number] = clf_alloc(1, sizeof **files->all);
        *files->all[number] = (struct clf_file){.path = key[0], .build_id = key[1], .fd = -1};
    }
    return files->all[number];
}

/* Nothing would tell a reader that the file at such a mapping's path is another, so the recording
 * names a copy in the cache, or if there can be none, says that the file was deleted. */
static struct clf_file *get_file_without_id(struct clf_files *files,
                                            const struct clf_perf_mmap *mmap, int fd)
{
    struct stat here, ours = {0};
    struct clf_file *file = get_file(files, mmap->path, NULL);
    if (stat(mmap->path, &here) == 0 && has_inode(&here, mmap) &&
        (fd < 0 || (fstat(fd, &ours) == 0 && ours.st_dev == here.st_dev)) &&
        (!file->last.path || file->last.inode == mmap->inode))
        return file;
    const char *deleted = strstr(mmap->path, CLF_DELETED), *name = basename(mmap->path);
    char *path;
    if (fd >= 0 && fstat(fd, &ours) == 0) {
        char *within = clf_format(
            "no-build-id/%jx-%jx-%jx.%lx/%.*s", (uintmax_t)ours.st_ino, (uintmax_t)ours.st_size,
            (uintmax_t)ours.st_mtim.tv_sec, (unsigned long)ours.st_mtim.tv_nsec,
            (int)(deleted > name ? (size_t)(deleted - name) : strlen(name)), name);
        path = clf_cache_path_of(within);
        free(within);
    } else {
        path = clf_format("%s%s", mmap->path, deleted ? "" : CLF_DELETED);
    }
    file = get_file(files, path, NULL);
    file->needs_copy |= fd >= 0;
    free(path);
    return file;
}

static struct clf_file *identify(struct clf_files *files, struct clf_perf_mmap *mmap,
                                 const pid_t *ancestors)
{
    struct clf_file *file = *mmap->build_id ? get_file(files, mmap->path, mmap->build_id) : NULL;
    if (!file || (file->fd < 0 && !file->is_kept)) {
        bool is_denied;
        int fd = open_mapped(mmap, ancestors, &is_denied);
        if (!file && fd >= 0)
            read_build_id_of(fd, mmap->build_id);
        file = *mmap->build_id ? get_file(files, mmap->path, mmap->build_id)
                               : get_file_without_id(files, mmap, fd);
        file->is_denied = is_denied;
        if (file->fd < 0)
            hold(files, file, fd);
        else if (fd >= 0)
            close(fd);
    }
    file->last = *mmap;
    file->last.path = clf_intern_string(&files->strings, mmap->path);
    mmap->path = file->path;
    if (file->needs_copy)
        mmap->inode = 0;
    return file;
}

/* A JIT compiler may map a memfd, but so may a loader of plugins. */
static bool is_generated(const struct clf_perf_mmap *mmap)
{
    struct clf_mapping mapping = {.path = mmap->path,
                                  .build_id = *mmap->build_id ? mmap->build_id : NULL};
    return clf_mapping_has_no_file(&mapping);
}

struct clf_mapping clf_files_add(struct clf_files *files, struct clf_perf_mmap *mmap,
                                 const pid_t *ancestors)
{
    struct clf_mapping mapping = {
        .start = mmap->start, .end = mmap->end, .offset = mmap->offset, .is_executable = true};
    if (is_generated(mmap)) {
        mmap->path = "//anon";
        mapping.path = clf_intern_string(&files->strings, CLF_GENERATED_CODE);
        mapping.offset = mapping.start;
        return mapping;
    }
    /* A 32-bit process has another vDSO than ours. */
    if (strcmp(mmap->path, CLF_VDSO) == 0 && mmap->start > UINT32_MAX)
        read_build_id(CLF_VDSO, mmap->build_id);
    const struct clf_file *file = *mmap->path == '/' ? identify(files, mmap, ancestors)
                                                     : get_file(files, mmap->path, mmap->build_id);
    mapping.path = file->path;
    mapping.build_id = file->build_id;
    return mapping;
}

static void keep_vdso(const char *build_id)
{
    const char *problem;
    struct clf_object *vdso = clf_object_open_exactly(CLF_VDSO, build_id, &problem);
    size_t size = 0;
    const char *bytes = vdso ? elf_rawfile(vdso->elf, &size) : NULL;
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    if (fd >= 0 && bytes && write(fd, bytes, size) == (ssize_t)size)
        clf_cache_keep(fd, CLF_VDSO, build_id, "vdso");
    if (fd >= 0)
        close(fd);
    clf_object_close(vdso);
}

char *clf_files_locate(void *context, const char *path, const char *build_id)
{
    struct clf_files *files = context;
    struct clf_file *file = get_file(files, path, build_id);
    bool is_vdso = build_id && strcmp(path, CLF_VDSO) == 0;
    if (!file->is_hit && build_id)
        clf_write_build_id(files->writer, path, build_id, CLF_MISC_USER);
    if (!file->is_hit && is_vdso)
        keep_vdso(build_id);
    file->is_hit = true;
    if (!file->last.path)
        return is_vdso ? clf_format(CLF_VDSO) : NULL;

    struct stat status = {0};
    if (file->fd < 0 && !file->is_kept)
        hold(files, file, open_mapped(&file->last, (const pid_t[]){0}, &file->is_denied));
    if (file->fd >= 0 && fstat(file->fd, &status) == 0 &&
        (status.st_size <= COPY_AT_ONCE_MAX || (file->build_id && is_overwritten(file))))
        keep(file);
    /* The copy is safer to map, since nothing will truncate it. */
    file->is_lent = file->fd >= 0 && !file->is_kept;
    file->changed_at = status.st_ctim;
    if (file->is_lent)
        return clf_format("/proc/self/fd/%d", file->fd);
    char *copy = build_id ? clf_perf_cache_path(build_id, "elf") : clf_format("%s", path);
    file->is_kept = (build_id || file->needs_copy) && access(copy, R_OK) == 0;
    if (file->is_kept)
        return copy;
    free(copy);
    file->is_unread = true;
    return NULL;
}

bool clf_files_have_changed(struct clf_files *files)
{
    bool have_changed = false;
    for (size_t i = 0; i < files->held_count && i < files->held_max; i++) {
        struct clf_file *file = files->held[i];
        struct stat status;
        if (!file->is_lent || fstat(file->fd, &status) != 0 ||
            (status.st_ctim.tv_sec == file->changed_at.tv_sec &&
             status.st_ctim.tv_nsec == file->changed_at.tv_nsec))
            continue;
        file->is_lent = false;
        have_changed = true;
    }
    return have_changed;
}

void clf_files_take(struct clf_files *files, struct clf_files *old, struct clf_mapping *mapping)
{
    uint32_t known = files->keys.count;
    struct clf_file *file = get_file(files, mapping->path, mapping->build_id);
    if (files->keys.count > known) {
        struct clf_file *from = get_file(old, mapping->path, mapping->build_id), taken = *from;
        *from = (struct clf_file){.fd = -1};
        taken.path = file->path;
        taken.build_id = file->build_id;
        if (taken.last.path)
            taken.last.path = clf_intern_string(&files->strings, taken.last.path);
        *file = taken;
        hold(files, file, taken.fd);
    }
    mapping->path = file->path;
    mapping->build_id = file->build_id;
}

static void complain(const struct clf_file *file)
{
    if (file->is_unread)
        clf_say("%s, in process %d, could not be read, so it has no names or CFI: %s",
                file->last.path, file->last.pid,
                file->is_denied ? "a mapped file that is deleted, or that we may not open, needs "
                                  "CAP_CHECKPOINT_RESTORE or CAP_SYS_ADMIN, as root has"
                                : "it was gone before we could open it");
    else
        clf_say("%s was overwritten before it could be copied, so its recorded build has no names. "
                "Replace it with `mv` or `install`, and not with `cp`",
                file->last.path);
}

void clf_files_release(struct clf_files *files)
{
    for (uint32_t i = 0; i < files->keys.count; i++) {
        struct clf_file *file = files->all[i];
        let_go(file);
        if ((file->is_unread || (file->is_overwritten && !file->is_kept)) &&
            files->complaints++ < COMPLAINTS_MAX)
            complain(file);
        free(file);
    }
    free(files->all);
    free(files->held);
    clf_intern_deinit(&files->keys);
    clf_intern_deinit(&files->strings);
}

void clf_files_deinit(struct clf_files *files)
{
    clf_files_release(files);
    if (files->complaints > COMPLAINTS_MAX)
        clf_say("%u more objects could not be read", files->complaints - COMPLAINTS_MAX);
}
