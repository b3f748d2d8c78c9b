#include "symbols/kernel.h"

#include "base/elf_notes.h"
#include "base/memory.h"
#include "symbols/text.h"

#include <stdlib.h>

/* kallsyms gives no sizes, and the symbol after a module's last function may be far away. So a
 * function's size is capped. */
enum {
    FUNCTION_MAX = 256 * 1024
};

/* The name given to data symbols. Among aliases the fewest leading underscores win, so any function
 * at the same address is preferred. */
#define NOT_CODE "________"

static bool is_word(struct clf_cursor word, const char *text)
{
    return clf_cursor_left(&word) == strlen(text) && memcmp(word.at, text, strlen(text)) == 0;
}

/* A line is "ADDRESS TYPE NAME", and then "[MODULE]" if it is a module's. */
size_t clf_kallsyms_parse(struct clf_cursor text, const char *anchor, struct clf_table *table,
                          uint64_t *anchor_address)
{
    size_t unread = 0;
    *anchor_address = 0;
    for (struct clf_cursor line; clf_text_line(&text, &line);) {
        uint64_t start = clf_text_hex(&line);
        struct clf_cursor type = clf_text_word(&line), name = clf_text_word(&line);
        if (line.failed || clf_cursor_left(&type) != 1) {
            unread++;
            continue;
        }
        bool in_module = clf_cursor_left(&line) > 0 && *line.at == '[';
        if (anchor && !in_module && is_word(name, anchor))
            *anchor_address = start;
        if (start == 0 || *name.at == '$')
            continue;
        /* A data symbol is never shown. It is kept to mark the end of the function before it. */
        bool is_code =
            strchr("tTwW", *type.at) && !is_word(name, "_etext") && !is_word(name, "_einittext");
        clf_table_add(
            table,
            (struct clf_symbol){
                .start = start,
                .end = start < UINT64_MAX - FUNCTION_MAX ? start + FUNCTION_MAX : UINT64_MAX,
                .name = is_code ? clf_text_intern(&table->strings, name) : NOT_CODE,
                .module = in_module ? clf_text_intern(&table->strings, clf_text_word(&line)) : NULL,
                .is_local = *type.at == 't',
                .is_label = true});
    }
    clf_table_sort(table);
    return unread;
}

static bool runs_build(const char *wanted)
{
    struct clf_cursor file;
    void *bytes = clf_text_load("/sys/kernel/notes", &file);
    struct clf_notes notes = {.bytes = bytes, .size = bytes ? clf_cursor_left(&file) : 0};
    bool same = false;
    for (struct clf_note id; !same && clf__notes_find(&notes, "GNU", NT_GNU_BUILD_ID, &id);) {
        char *hex = clf_build_id_hex(id.description, id.size);
        same = hex && strncmp(hex, wanted, strlen(hex)) == 0;
        free(hex);
    }
    free(bytes);
    return same;
}

static bool load(struct clf_kernel *kernel, struct clf_module *image, const char *path)
{
    struct clf_profile *profile = image->profile;
    struct clf_cursor text;
    clf_module_note_path(image, path);
    void *bytes = clf_text_load(path, &text);
    if (!bytes)
        return false;
    uint64_t anchor;
    size_t unread = clf_kallsyms_parse(text, profile->kernel_anchor, &kernel->table, &anchor);
    free(bytes);
    if (unread)
        clf_profile_warn(profile, "%zu lines of %s are not ADDRESS TYPE NAME, and are passed over",
                         unread, path);
    if (kernel->table.count == 0) {
        kernel->problem =
            "kallsyms shows no addresses; run as root, or lower the sysctl kernel.kptr_restrict";
    } else if (profile->kernel_anchor && profile->kernel_anchor_address && !anchor) {
        kernel->problem = "kallsyms lacks the symbol that tells where the kernel was loaded";
    } else {
        kernel->shift =
            anchor && profile->kernel_anchor_address ? anchor - profile->kernel_anchor_address : 0;
        kernel->problem = NULL;
        return true;
    }
    clf_table_deinit(&kernel->table);
    kernel->table = (struct clf_table){0};
    return false;
}

void clf_kernel_read(struct clf_kernel *kernel, struct clf_module *image)
{
    if (kernel->is_read)
        return;
    kernel->is_read = true;
    if (image->search->kallsyms) {
        kernel->problem = "the file given to --kallsyms cannot be read";
        if (!load(kernel, image, image->search->kallsyms))
            clf_profile_warn(image->profile, "%s is not used: %s", image->search->kallsyms,
                             kernel->problem);
        return;
    }
    kernel->problem = "the recorded kernel is not known to be the one running here; give a copy of "
                      "its /proc/kallsyms to --kallsyms";
    bool is_running = image->build_id ? runs_build(image->build_id)
                                      : clf_recorded_on_this_release(image->profile);
    if ((is_running && load(kernel, image, "/proc/kallsyms")) || !image->build_id)
        return;
    char *cached = clf_perf_cache_path(image->build_id, "kallsyms");
    load(kernel, image, cached);
    free(cached);
}

/* Whether "[snd_hda]" is the module in "/lib/modules/6.1/snd-hda.ko.xz", or in "[snd_hda]". */
static bool is_module(const char *module, const char *object)
{
    const char *name = basename(object);
    name += *name == '[';
    for (module++; *module && *module != ']'; module++, name++)
        if (*module != (*name == '-' ? '_' : *name))
            return false;
    return *name == ']' || *name == '.' || *name == '\0';
}

const char *clf_kernel_name(struct clf_kernel *kernel, const char *object, uint64_t address)
{
    bool in_image = strcmp(object, CLF_KERNEL) == 0;
    struct clf_symbol *symbol = clf_table_find(&kernel->table, address + kernel->shift);
    if (!symbol || strcmp(symbol->name, NOT_CODE) == 0)
        return NULL;
    /* A module's address is independent of the kernel image's, so its symbols are valid only for
     * the boot that was recorded. */
    bool fits = symbol->module
                    ? kernel->shift == 0 && (in_image || is_module(symbol->module, object))
                    : in_image;
    return fits ? clf_table_name(&kernel->table, symbol) : NULL;
}

/* The stubs by which x86_64 and aarch64 enter the kernel from the kernel return to the instruction
 * that they stopped. A retpoline jumps by returning to its target's first byte. */
static bool returns_to_no_call(struct clf_kernel *kernel, const struct clf_frame *frame)
{
    static const char *const prefixes[] = {"asm_", "el1h_64_", "__x86_indirect_"};
    const char *name = frame->object ? clf_kernel_name(kernel, frame->object, frame->offset) : NULL;
    for (size_t i = 0; name && i < CLF_COUNT_OF(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}

bool *clf_kernel_find_interrupted(struct clf_kernel *kernel, const struct clf_profile *profile)
{
    bool *is_stub = clf_alloc(profile->frames.count, sizeof *is_stub);
    bool *is_interrupted = clf_alloc(profile->frames.count, sizeof *is_interrupted);
    for (uint32_t i = 0; i < profile->frames.count; i++) {
        const struct clf_frame *frame = clf_profile_frame(profile, i);
        is_stub[i] = frame->is_kernel && returns_to_no_call(kernel, frame);
    }
    for (size_t i = 0; i < profile->stack_count; i++) {
        const uint32_t *frames = profile->stacks[i].kernel_frames;
        for (uint32_t at = 1; frames && at < profile->stacks[i].kernel_depth; at++)
            if (is_stub[frames[at - 1]])
                is_interrupted[frames[at]] = clf_profile_frame(profile, frames[at])->is_caller;
    }
    free(is_stub);
    return is_interrupted;
}
