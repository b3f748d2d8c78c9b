/* The kernel's mappings, and its frames. */
#include "input/perf/recording.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    KNOWN_BITS = 13,
    KSYMBOL_UNREGISTER = 1
};

/* An entry of a direct-mapped cache. It holds while the kernel's mappings do not change. */
struct clf_perf_known_frame {
    uint64_t address;
    uint64_t generation; /* plus one, so that a zeroed entry is stale */
    uint32_t frame;
    bool is_caller;
};

void clf_perf_map_kernel(struct clf_perf_recording *recording, const struct clf_mapping *mapping)
{
    struct clf_perf_kernel *kernel = &recording->kernel;
    kernel->generation++;
    /* The image is named as in "[kernel.kallsyms]_text", and its offset is that symbol's address.
     * Its extent is often wrong, so it stands for whatever is in no module. */
    if (strncmp(mapping->path, CLF_KERNEL, strlen(CLF_KERNEL)) == 0) {
        const char *anchor = mapping->path + strlen(CLF_KERNEL);
        if (*anchor && mapping->offset) {
            recording->profile->kernel_anchor = clf_profile_string(recording->profile, anchor);
            recording->profile->kernel_anchor_address = mapping->offset;
        }
        if (mapping->build_id)
            kernel->build_id = mapping->build_id;
    } else if (mapping->start != 0 && (*mapping->path == '/' || *mapping->path == '[')) {
        clf_space_map(&kernel->modules, mapping);
    }
}

bool clf_perf_read_ksymbol(struct clf_perf_recording *recording, struct clf_perf_record record)
{
    struct clf_mapping mapping = {.start = clf_cursor_u64(&record.body)};
    mapping.end = mapping.start + clf_cursor_u32(&record.body);
    clf_cursor_u16(&record.body); /* type */
    uint16_t flags = clf_cursor_u16(&record.body);
    const char *symbol = clf_cursor_string(&record.body);
    if (record.body.failed)
        return clf_perf_corrupt(recording, record.offset, "a kernel symbol overruns its record");
    if (!(flags & KSYMBOL_UNREGISTER))
        mapping.path = clf_profile_string(recording->profile, symbol);
    clf_space_map(&recording->kernel.generated, &mapping);
    recording->kernel.generation++;
    return true;
}

static uint32_t make_frame(struct clf_perf_recording *recording, uint64_t address, bool is_caller)
{
    const struct clf_perf_kernel *kernel = &recording->kernel;
    struct clf_frame frame = {
        .offset = address - is_caller, .is_caller = is_caller, .is_kernel = true};
    const struct clf_mapping *module = clf_space_find(&kernel->modules, frame.offset);
    const struct clf_mapping *generated = clf_space_find(&kernel->generated, frame.offset);
    frame.object = module ? module->path : CLF_KERNEL;
    frame.build_id = module ? module->build_id : kernel->build_id;
    frame.symbol = generated ? generated->path : NULL;
    return clf_profile_add_frame(recording->profile, &frame);
}

uint32_t clf_perf_kernel_frame(struct clf_perf_recording *recording, uint64_t address,
                               bool is_caller)
{
    struct clf_perf_kernel *kernel = &recording->kernel;
    if (!kernel->known)
        kernel->known = clf_alloc(1 << KNOWN_BITS, sizeof *kernel->known);
    struct clf_perf_known_frame *known =
        &kernel->known[(2 * address + is_caller) * 0x9e3779b97f4a7c15 >> (64 - KNOWN_BITS)];
    if (known->address != address || known->is_caller != is_caller ||
        known->generation != kernel->generation + 1)
        *known = (struct clf_perf_known_frame){
            address, kernel->generation + 1, make_frame(recording, address, is_caller), is_caller};
    return known->frame;
}

void clf_perf_kernel_deinit(struct clf_perf_kernel *kernel)
{
    clf_space_clear(&kernel->modules);
    clf_space_clear(&kernel->generated);
    free(kernel->known);
}
