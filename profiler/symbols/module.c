#include "symbols/module.h"

#include "base/memory.h"
#include "symbols/debuginfod.h"
#include "symbols/go_table.h"
#include "symbols/replaced.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

#define SYSTEM_DEBUG "/usr/lib/debug"

/* One search for a file. It tries paths until `accept` takes one, and then ignores the rest. */
struct seeker {
    struct clf_module *module;
    bool (*accept)(struct seeker *seeker, const char *path);
    const char *build_id; /* or NULL, and then a debug file must have `checksum` */
    GElf_Word checksum;
    bool done;
    struct clf_elf_file *found;
    char *other_build; /* the first path that holds another build of the object */
};

void clf_module_note_path(struct clf_module *module, const char *path)
{
    char *before = module->looked_in;
    module->looked_in = clf_format("%s%s\n", before ? before : "", path);
    free(before);
}

static bool was_tried(const struct clf_module *module, const char *path)
{
    size_t length = strlen(path);
    for (const char *at = module->looked_in; at && *at; at = strchr(at, '\n') + 1)
        if (strncmp(at, path, length) == 0 && at[length] == '\n')
            return true;
    return false;
}

__attribute__((format(printf, 2, 3))) static void try(struct seeker *seeker, const char *format,
                                                      ...)
{
    if (seeker->done)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *path = clf_vformat(format, arguments);
    va_end(arguments);
    if (!was_tried(seeker->module, path))
        clf_module_note_path(seeker->module, path);
    seeker->done = seeker->accept(seeker, path);
    free(path);
}

static const char *sysroot_of(const struct clf_module *module)
{
    return module->search->sysroot ? module->search->sysroot : "";
}

static void try_id_in(struct seeker *seeker, const char *root, const char *directory,
                      const char *suffix)
{
    /* Old versions of perf pad an MD5 or xxhash id with zeros, to the 40 digits of a SHA-1. */
    const char *id = seeker->build_id;
    size_t length = strlen(id);
    if (length == 40)
        length = strspn(id + 16, "0") == 24 ? 16 : strspn(id + 32, "0") == 8 ? 32 : 40;
    try(seeker, "%s%s/.build-id/%.2s/%.*s%s", root, directory, id, (int)length - 2, id + 2, suffix);
}

static void try_by_id(struct seeker *seeker, const char *suffix, const char *kind_in_cache)
{
    const struct clf_search *search = seeker->module->search;
    if (!seeker->build_id)
        return;
    for (size_t i = 0; i < search->debug_directory_count; i++)
        try_id_in(seeker, "", search->debug_directories[i], suffix);
    if (search->sysroot)
        try_id_in(seeker, search->sysroot, SYSTEM_DEBUG, suffix);
    try_id_in(seeker, "", SYSTEM_DEBUG, suffix);
    char *cached = clf_perf_cache_path(seeker->build_id, kind_in_cache);
    try(seeker, "%s", cached);
    free(cached);
}

/* Each --debug-dir may mirror the recorded tree, or hold the files side by side. */
static void try_debug_directories(struct seeker *seeker, const char *directory, const char *name)
{
    const struct clf_search *search = seeker->module->search;
    for (size_t i = 0; i < search->debug_directory_count; i++) {
        try(seeker, "%s%s/%s", search->debug_directories[i], directory, name);
        try(seeker, "%s/%s", search->debug_directories[i], name);
    }
}

static void try_debuginfod(struct seeker *seeker, const char *kind)
{
    if (seeker->done || !seeker->build_id || !seeker->module->search->debuginfod)
        return;
    char *path = clf_debuginfod_fetch(kind, seeker->build_id, seeker->module->profile);
    if (path)
        try(seeker, "%s", path);
    else if (!was_tried(seeker->module, "debuginfod"))
        clf_module_note_path(seeker->module, "debuginfod");
    free(path);
}

static char *directory_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? clf_format("%.*s", (int)(slash - path), path) : clf_format(".");
}

static char *without_deleted(const char *path)
{
    size_t length = strlen(path), mark = strlen(CLF_DELETED);
    bool is_deleted = length > mark && strcmp(path + length - mark, CLF_DELETED) == 0;
    return clf_format("%.*s", (int)(is_deleted ? length - mark : length), path);
}

static const char *why_unusable(const struct clf_module *module, const struct clf_object *object)
{
    GElf_Shdr text;
    if (clf_object_section(object, ".text", &text) && text.sh_type == SHT_NOBITS)
        return "only its debug file was found";
    const struct clf_machine *recorded = clf_machine_named(module->profile->architecture);
    if (!module->build_id && recorded && recorded != object->machine)
        return "the file here is for another processor";
    return NULL;
}

static bool accept_object(struct seeker *seeker, const char *path)
{
    struct clf_module *module = seeker->module;
    const char *problem;
    bool is_our_vdso = strcmp(path, CLF_VDSO) == 0;
    struct clf_object *object = clf_object_open_exactly(path, seeker->build_id, &problem);
    if (object && !(problem = why_unusable(module, object))) {
        module->object = object;
        module->own = is_our_vdso ? NULL : clf_elf_file_open(path);
        return true;
    }
    clf_object_close(object);
    if (problem == clf_another_build && !is_our_vdso && !seeker->other_build)
        seeker->other_build = clf_format("%s", path);
    if (!module->problem)
        module->problem = problem;
    return false;
}

bool clf_recorded_on_this_release(const struct clf_profile *profile)
{
    struct utsname here;
    return profile->kernel_release && uname(&here) == 0 &&
           strcmp(here.release, profile->kernel_release) == 0 &&
           (!*profile->architecture || strcmp(here.machine, profile->architecture) == 0);
}

static void seek_vdso(struct seeker *seeker)
{
    seeker->module->problem = "the recorded kernel's vDSO is missing; bring it with `perf archive`";
    if (seeker->build_id || clf_recorded_on_this_release(seeker->module->profile))
        try(seeker, CLF_VDSO);
    try_by_id(seeker, "", "vdso");
}

static bool is_newer_than_recording(const struct clf_module *module, const char *path)
{
    struct stat status;
    return module->profile->written_at && stat(path, &status) == 0 &&
           status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec >
               module->profile->written_at;
}

static void seek_file(struct seeker *seeker)
{
    struct clf_module *module = seeker->module;
    char *path = without_deleted(module->path), *directory = directory_of(path);
    bool is_deleted = strcmp(path, module->path) != 0;
    if (is_deleted)
        module->problem = "it was deleted or replaced while it ran; supply the old build with "
                          "--sysroot or --debug-dir";
    if (module->search->sysroot)
        try(seeker, "%s%s", module->search->sysroot, path);
    /* Without a build-id, nothing would reveal that the file at this path is a different build. */
    if (seeker->build_id || !(is_deleted || module->search->sysroot))
        try(seeker, "%s", path);
    try_debug_directories(seeker, directory, basename(path));
    if (module->search->sysroot && seeker->build_id)
        try(seeker, "%s/%s", module->search->sysroot, basename(path));
    if (seeker->done && is_deleted && !seeker->build_id && module->own)
        clf_profile_warn(module->profile,
                         "%s is taken for %s unchecked: the recording has no build-id for it",
                         module->own->path, module->path);
    else if (seeker->done && !seeker->build_id && module->own &&
             is_newer_than_recording(module, module->own->path))
        clf_profile_warn(module->profile,
                         "%s is newer than the recording, which has no build-id to check it by, so "
                         "its names may be wrong; record with --buildid-mmap",
                         module->own->path);
    try_by_id(seeker, "", "elf");
    free(directory);
    free(path);
}

struct clf_object *clf_module_object(struct clf_module *module)
{
    if (module->object_sought)
        return module->object;
    module->object_sought = true;
    struct seeker seeker = {
        .module = module, .accept = accept_object, .build_id = module->build_id};
    if (module->search->locate) {
        char *path =
            module->search->locate(module->search->context, module->path, module->build_id);
        if (path)
            try(&seeker, "%s", path);
        free(path);
    } else if (strcmp(module->path, CLF_VDSO) == 0) {
        seek_vdso(&seeker);
    } else if (module->path[0] == '[' || strncmp(module->path, "//", 2) == 0) {
        module->problem = "it is not a file";
        return NULL;
    } else {
        seek_file(&seeker);
    }
    try_debuginfod(&seeker, "executable");
    if (seeker.other_build && !module->object)
        clf_profile_warn(module->profile, "%s is refused: its build-id is not the recorded %s",
                         seeker.other_build, seeker.build_id);
    free(seeker.other_build);
    return module->object;
}

static bool has_checksum(Elf *elf, GElf_Word checksum)
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    return bytes && crc32_z(0, (const Bytef *)bytes, size) == checksum;
}

static bool accept_debug(struct seeker *seeker, const char *path)
{
    struct clf_module *module = seeker->module;
    if (module->own && strcmp(path, module->own->path) == 0)
        return false;
    struct clf_elf_file *file = clf_elf_file_open(path);
    if (!file)
        return false;
    GElf_Shdr header;
    if (seeker->build_id ? !clf_elf_has_build_id(file->elf, seeker->build_id)
                         : !has_checksum(file->elf, seeker->checksum)) {
        clf_profile_warn(module->profile, "%s is refused: its %s is not the one that %s needs",
                         path, seeker->build_id ? "build-id" : "checksum", module->path);
    } else if (clf_elf_file_has(file, "info") || clf_elf_file_has(file, "str")) {
        clf_elf_file_close(seeker->found);
        seeker->found = file;
        return true;
    } else if (!seeker->found && clf_elf_section(file->elf, ".symtab", &header)) {
        seeker->found = file; /* unless a later path has DWARF too */
        return false;
    }
    clf_elf_file_close(file);
    return false;
}

static void try_debug_name(struct seeker *seeker, const char *directory, const char *name)
{
    const struct clf_module *module = seeker->module;
    try_debug_directories(seeker, directory, name);
    char *beside = module->own ? directory_of(module->own->path) : NULL;
    if (beside)
        try(seeker, "%s/%s", beside, name);
    free(beside);
    try(seeker, "%s%s/%s", sysroot_of(module), directory, name);
    try(seeker, "%s%s/.debug/%s", sysroot_of(module), directory, name);
    try(seeker, "%s" SYSTEM_DEBUG "%s/%s", sysroot_of(module), directory, name);
}

static void seek_debug(struct clf_module *module)
{
    struct clf_object *object = clf_module_object(module);
    if (module->debug_sought || clf_elf_file_has(module->own, "info"))
        return;
    module->debug_sought = true;
    char *id = object ? clf_elf_build_id(object->elf) : NULL;
    char *path = without_deleted(module->path), *directory = directory_of(path);
    struct seeker seeker = {
        .module = module, .accept = accept_debug, .build_id = id ? id : module->build_id};
    try_by_id(&seeker, ".debug", "debug");
    const char *link = object ? dwelf_elf_gnu_debuglink(object->elf, &seeker.checksum) : NULL;
    if (link) {
        try_debug_name(&seeker, directory, link);
    } else if (seeker.build_id && path[0] == '/') {
        char *name = clf_format("%s.debug", basename(path));
        try_debug_name(&seeker, directory, name);
        free(name);
    }
    if (seeker.build_id && strcmp(path, CLF_KERNEL) == 0) {
        const char *release = module->profile->kernel_release;
        try_debug_directories(&seeker, "/boot", "vmlinux");
        if (release) {
            try(&seeker, "%s" SYSTEM_DEBUG "/boot/vmlinux-%s", sysroot_of(module), release);
            try(&seeker, "%s" SYSTEM_DEBUG "/lib/modules/%s/vmlinux", sysroot_of(module), release);
        }
    } else if (seeker.build_id && path[0] == '/') { /* a copy from before it was stripped */
        try_debug_directories(&seeker, directory, basename(path));
        char *cached = clf_perf_cache_path(seeker.build_id, "elf");
        try(&seeker, "%s", cached);
        free(cached);
    }
    try_debuginfod(&seeker, "debuginfo");
    module->debug = seeker.found;
    free(directory);
    free(path);
    free(id);
}

struct clf_elf_file *clf_module_file_with(struct clf_module *module, const char *section)
{
    clf_module_object(module);
    if (clf_elf_file_has(module->own, section))
        return module->own;
    seek_debug(module);
    return clf_elf_file_has(module->debug, section) ? module->debug : NULL;
}

/* `link` holds the dwz file's path, and then its build-id. */
static void seek_shared(struct clf_module *module, const struct clf_elf_file *file,
                        struct clf_cursor link)
{
    const char *name = clf_cursor_string(&link);
    char *id = clf_build_id_hex(link.at, clf_cursor_left(&link));
    if (link.failed || !id) {
        free(id);
        return;
    }
    struct seeker seeker = {.module = module, .accept = accept_debug, .build_id = id};
    char *real = realpath(file->path, NULL), *directory = directory_of(real ? real : file->path);
    try_by_id(&seeker, ".debug", "debug");
    if (name[0] == '/') {
        try(&seeker, "%s%s", sysroot_of(module), name);
        if (module->search->sysroot)
            try(&seeker, "%s", name);
    } else {
        try(&seeker, "%s/%s", directory, name);
    }
    const char *within = strstr(name, "/.dwz/");
    try_debug_directories(&seeker, "", within ? within + 1 : basename(name));
    try_debuginfod(&seeker, "debuginfo");
    module->shared = seeker.found;
    if (!module->shared)
        clf_profile_warn(module->profile,
                         "inlined functions in %s may lack names: its dwz file %s was not found",
                         module->path, name);
    free(directory);
    free(real);
    free(id);
}

struct clf_elf_file *clf_module_dwarf(struct clf_module *module)
{
    struct clf_elf_file *file = clf_module_file_with(module, "info");
    if (!file)
        return NULL;
    if (!clf_elf_file_dwarf(file)) {
        clf_profile_warn(module->profile, "the debug info in %s cannot be read: %s", file->path,
                         dwarf_errmsg(-1));
        return NULL;
    }
    GElf_Shdr header;
    if (!module->shared)
        seek_shared(module, file,
                    clf_section_bytes(clf_elf_section(file->elf, ".gnu_debugaltlink", &header)));
    if (module->shared && clf_elf_file_dwarf(module->shared))
        dwarf_setalt(file->dwarf, module->shared->dwarf);
    return file;
}

/* Returns whether the object has any. */
static bool add_go_functions(struct clf_table *table, struct clf_object *object)
{
    struct clf_go_function function;
    for (size_t i = 0; i < clf_go_function_count(object); i++)
        if (clf_go_function_at(object, i, &function))
            clf_table_add(table, (struct clf_symbol){.start = function.range.start,
                                                     .end = function.range.end,
                                                     .name = function.name});
    return clf_go_function_count(object) > 0;
}

struct clf_table *clf_module_table(struct clf_module *module)
{
    struct clf_table *table = &module->table;
    if (module->table_read)
        return table;
    module->table_read = true;
    seek_debug(module);
    Elf *elf = module->object ? module->object->elf : NULL;
    table->is_full = (module->debug && clf_table_add_elf(table, module->debug->elf, SHT_SYMTAB)) ||
                     (elf && clf_table_add_elf(table, elf, SHT_SYMTAB));
    if (elf && !table->is_full && (module->embedded = clf_elf_file_open_embedded(elf)))
        table->is_full = clf_table_add_elf(table, module->embedded->elf, SHT_SYMTAB);
    if (elf && !table->is_full)
        table->is_full = add_go_functions(table, module->object);
    if (elf)
        clf_table_add_elf(table, elf, SHT_DYNSYM);
    clf_table_sort(table);
    if (elf)
        clf_table_add_plt(table, elf);
    return table;
}

void clf_module_deinit(struct clf_module *module)
{
    clf_table_deinit(&module->table);
    clf_elf_file_close(module->own);
    clf_elf_file_close(module->debug);
    clf_elf_file_close(module->shared);
    clf_elf_file_close(module->embedded);
    clf_object_close(module->object);
    free(module->looked_in);
}
