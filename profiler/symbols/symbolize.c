/* Gathers the nameless frames by object, asks the right source for each, and expands them. */
#include "symbols/finder.h"

#include "base/memory.h"
#include "symbols/cfi.h"
#include "symbols/kernel.h"
#include "symbols/runtime.h"
#include "symbols/scopes.h"
#include "symbols/text.h"

#include <stdlib.h>

struct batch {
    struct clf_module *module;
    bool is_kernel;
    struct clf_query *queries;
    size_t count;
};

struct naming {
    struct clf_finder *finder;
    struct clf_profile *profile;
    bool plain;
    struct clf_kernel kernel;
    bool *is_interrupted;         /* by frame, once `kernel` is read */
    struct clf_string_memo *memo; /* names and paths last as long as their modules, or `kernel` */
};

static int compare_queries(const void *left, const void *right)
{
    const struct clf_query *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void sort(struct batch *batch)
{
    qsort(batch->queries, batch->count, sizeof *batch->queries, compare_queries);
}

static void note_start(const struct naming *naming, struct clf_scopes *scopes, uint32_t scope,
                       const char *symbol)
{
    if (!naming->profile->notes_sources || !scopes || !scope || !symbol ||
        scopes->items[scope].is_noted)
        return;
    scopes->items[scope].is_noted = true;
    uint32_t line;
    const char *file = clf_declared_at(&scopes->definitions, &scopes->items[scope].die, &line);
    if (file && line)
        clf_sources_add_start(&naming->profile->sources, symbol, file, line);
}

/* `scopes` is NULL where there is no DWARF. Returns whether the function has a name. */
static bool expand(const struct naming *naming, const struct clf_query *query,
                   struct clf_scopes *scopes)
{
    uint32_t named[1026], count = 0, scope = query->scope; /* scopes.c nests no deeper */
    struct clf_frame frame = *clf_profile_frame(naming->profile, query->frame);
    frame.file = query->file;
    frame.line = query->line;
    frame.is_inlined = true;
    for (; scopes && scopes->items[scope].outer; scope = scopes->items[scope].outer) {
        if (!naming->plain && count < CLF_COUNT_OF(named) - 1) {
            const char *name = clf_scope_name(scopes, scope);
            frame.symbol = name ? name : "[inlined]";
            frame.defined_in = clf_scope_defined_in(scopes, scope);
            note_start(naming, scopes, scope, name);
            named[count++] = clf_profile_add_frame_again(naming->profile, naming->memo, &frame);
        }
        frame.file = scopes->items[scope].call_file;
        frame.line = scopes->items[scope].call_line;
    }
    frame.is_inlined = false;
    frame.symbol = query->name || !scopes ? query->name : clf_scope_name(scopes, scope);
    frame.defined_in = scopes && scope ? clf_scope_defined_in(scopes, scope) : query->defined_in;
    note_start(naming, scopes, scope, frame.symbol);
    if (!frame.symbol && query->function_start)
        frame.function_offset = frame.offset - (query->address - query->function_start);
    named[count++] = clf_profile_add_frame_again(naming->profile, naming->memo, &frame);
    if (named[0] != query->frame)
        clf_profile_set_expansion(naming->profile, query->frame, named, count);
    return frame.symbol;
}

static bool expand_all(const struct naming *naming, const struct batch *batch,
                       struct clf_scopes *scopes)
{
    bool all_named = true;
    for (size_t i = 0; i < batch->count; i++)
        all_named &= expand(naming, &batch->queries[i], scopes);
    return all_named;
}

/* The queries hold the object's own addresses. */
static bool name_from_elf(const struct naming *naming, struct batch *batch)
{
    struct clf_table *table = clf_module_table(batch->module);
    struct clf_scopes scopes;
    sort(batch);
    for (struct clf_query *query = batch->queries; query < batch->queries + batch->count; query++) {
        struct clf_symbol *symbol = clf_table_find(table, query->address);
        struct clf_object *object = batch->module->object;
        struct clf_range function;
        query->name = clf_table_name(table, symbol);
        if (symbol)
            query->defined_in = symbol->defined_in;
        else if (object && clf_cfi_function(object, query->address, &function))
            query->function_start = function.start;
    }
    clf_scopes_init(&scopes, batch->module, batch->queries, batch->count);
    bool all_named = expand_all(naming, batch, &scopes);
    clf_scopes_deinit(&scopes);
    return all_named;
}

/* A debug file keeps the segments' addresses and sizes, but not their offsets. Linkers put each at
 * the first offset that its alignment allows; past a writable one, whose size on disk is lost, we
 * cannot tell. */
static bool locate_by_debug_file(Elf *elf, uint64_t offset, uint64_t *address)
{
    uint64_t start = 0;
    GElf_Phdr load;
    for (int i = 0; gelf_getphdr(elf, i, &load); i++) {
        if (load.p_type != PT_LOAD)
            continue;
        if (load.p_flags & PF_W || load.p_align == 0)
            return false;
        start += (load.p_vaddr - start) % load.p_align;
        if (load.p_flags & PF_X && offset - start < load.p_memsz) {
            *address = offset - start + load.p_vaddr;
            return true;
        }
        start += load.p_memsz;
    }
    return false;
}

/* A caller is named by the byte before its return address. But a signal's trampoline, or a fiber's,
 * is returned to at its first byte and never made a call, so the byte before is another's. */
static bool returns_to_start(struct clf_module *module, struct clf_code segment, uint64_t address)
{
    if (module->object->machine->follows_call(segment, address - segment.address))
        return false;
    const struct clf_symbol *symbol = clf_table_find(clf_module_table(module), address);
    return symbol && symbol->start == address;
}

/* Each of these three returns the reason if a frame stays nameless, and otherwise NULL. */
static const char *name_object(const struct naming *naming, struct batch *batch)
{
    struct clf_module *module = batch->module;
    const struct clf_table *table = clf_module_table(module);
    if (!module->object && !module->debug)
        return module->problem;
    size_t asked = batch->count;
    batch->count = 0;
    for (size_t i = 0; i < asked; i++) {
        struct clf_query query = batch->queries[i];
        struct clf_code segment;
        if (module->object
                ? !clf_object_locate(module->object, query.address, &query.address, &segment)
                : !locate_by_debug_file(module->debug->elf, query.address, &query.address))
            continue;
        if (module->object && clf_profile_frame(naming->profile, query.frame)->is_caller &&
            returns_to_start(module, segment, query.address + 1))
            query.address++;
        batch->queries[batch->count++] = query;
    }
    if (name_from_elf(naming, batch) && batch->count == asked)
        return NULL;
    if (!module->object)
        return module->problem;
    if (!table->is_full)
        return "it is stripped, and no debug file was found";
    return batch->count < asked ? "some addresses lie outside its code"
                                : "no symbol covers some addresses";
}

static const char *name_kernel(struct naming *naming, struct batch *batch)
{
    const struct clf_profile *profile = naming->profile;
    struct clf_module *module = batch->module, *image = module;
    if (strcmp(module->path, CLF_KERNEL) != 0) {
        image = clf_finder_module(naming->finder, clf_profile_string(naming->profile, CLF_KERNEL),
                                  clf_profile_build_id(profile, CLF_KERNEL));
    } else if (!module->search->kallsyms && profile->kernel_anchor &&
               profile->kernel_anchor_address && clf_module_table(module)->is_full) {
        uint64_t anchor = clf_elf_symbol_value(module->debug->elf, profile->kernel_anchor);
        for (size_t i = 0; anchor && i < batch->count; i++)
            batch->queries[i].address += anchor - profile->kernel_anchor_address;
        if (anchor)
            return name_from_elf(naming, batch) ? NULL
                                                : "no symbol in vmlinux covers some addresses";
    }
    clf_kernel_read(&naming->kernel, image);
    if (!naming->is_interrupted)
        naming->is_interrupted = clf_kernel_find_interrupted(&naming->kernel, profile);
    for (struct clf_query *query = batch->queries; query < batch->queries + batch->count; query++)
        query->name = clf_kernel_name(&naming->kernel, module->path,
                                      query->address + naming->is_interrupted[query->frame]);
    if (expand_all(naming, batch, NULL))
        return NULL;
    if (naming->kernel.problem)
        return naming->kernel.problem;
    return image != module && naming->kernel.shift
               ? "kallsyms is from another boot, and modules move"
               : "no symbol in kallsyms covers some addresses";
}

/* Returns whether the recording has names for that process. The queries must be sorted. */
static bool name_as_kept(const struct clf_profile *profile, struct batch *batch)
{
    int32_t pid = clf_jit_pid(batch->module->path);
    bool has_any = false;
    for (size_t k = 0; k < profile->kept_name_count; k++) {
        const struct clf_kept_name *kept = &profile->kept_names[k];
        if (kept->pid != pid)
            continue;
        has_any = true;
        for (size_t i = clf_query_find(batch->queries, batch->count, kept->address);
             i < batch->count && batch->queries[i].address == kept->address; i++)
            batch->queries[i].name = kept->name;
    }
    return has_any;
}

static const char *name_jit(const struct naming *naming, struct batch *batch)
{
    struct clf_module *module = batch->module;
    const struct clf_search *search = module->search;
    struct clf_cursor text = clf_cursor_over(NULL, 0, 0);
    void *bytes = NULL;
    for (size_t i = 0; !bytes && i <= search->debug_directory_count; i++) {
        char *path = i < search->debug_directory_count
                         ? clf_format("%s/%s", search->debug_directories[i], basename(module->path))
                         : clf_format("%s%s", search->sysroot ? search->sysroot : "", module->path);
        clf_module_note_path(module, path);
        bytes = clf_text_load(path, &text);
        free(path);
    }
    sort(batch);
    size_t unread =
        clf_perf_map_parse(text, &naming->profile->strings, batch->queries, batch->count);
    bool has_file = bytes != NULL;
    free(bytes);
    if (!name_as_kept(naming->profile, batch) && !has_file)
        return "it is code made at run time, and its perf map file was not found";
    if (unread)
        clf_profile_warn(naming->profile,
                         "%zu lines of %s are not START SIZE NAME, and are passed over", unread,
                         module->path);
    return expand_all(naming, batch, NULL) ? NULL
                                           : "no line of the perf map file covers some addresses";
}

static void add_gap(struct clf_profile *profile, const struct batch *batch, const char *problem)
{
    const struct clf_module *module = batch->module;
    struct clf_symbol_gap gap = {module->path, problem, module->looked_in, NULL};
    /* For any other, the problem says what to do. */
    if (clf_is_generated_code(module->path) ||
        (!batch->is_kernel && module->object && !module->table.is_full))
        gap.advice = clf_names_advice(module->path, module->object, &profile->jits);
    clf_profile_add_gap(profile, &gap);
}

void clf_symbolize(struct clf_finder *finder, bool plain)
{
    struct clf_profile *profile = clf_finder_profile(finder);
    struct clf_intern keys = {0};
    struct batch *batches = clf_alloc(1, sizeof *batches);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        if (frame->symbol || !frame->object)
            continue;
        struct clf_module *module = clf_finder_module(finder, frame->object, frame->build_id);
        const uintptr_t key[] = {(uintptr_t)module, frame->is_kernel};
        uint32_t known = keys.count, number = clf_intern(&keys, key, sizeof key);
        if (number == known) {
            batches = clf_grow(batches, known, sizeof *batches);
            batches[known] = (struct batch){.module = module, .is_kernel = frame->is_kernel};
        }
        struct batch *batch = &batches[number];
        batch->queries = clf_grow(batch->queries, batch->count, sizeof *batch->queries);
        batch->queries[batch->count++] = (struct clf_query){.address = frame->offset, .frame = i};
    }
    struct clf_string_memo memo = {0};
    struct naming naming = {.memo = &memo, .finder = finder, .profile = profile, .plain = plain};
    for (struct batch *batch = batches; batch < batches + keys.count; batch++) {
        const struct clf_module *module = batch->module;
        const char *problem = batch->is_kernel                      ? name_kernel(&naming, batch)
                              : clf_is_generated_code(module->path) ? name_jit(&naming, batch)
                                                                    : name_object(&naming, batch);
        if (problem)
            add_gap(profile, batch, problem);
        free(batch->queries);
    }
    clf_finder_warn_of_changes(finder);
    clf_table_deinit(&naming.kernel.table);
    free(naming.is_interrupted);
    clf_intern_deinit(&keys);
    free(batches);
}
