#include "input/perf/convert/kernel.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    CACHE_BITS = 13
};

/* An entry of a direct-mapped cache. It is valid until the kernel's mappings change. */
struct clf_perf_cached_frame {
    uint64_t address;
    uint64_t generation; /* plus one, so that a zeroed entry is stale */
    uint32_t frame;
    bool is_caller;
};

void clf_perf_map_kernel(struct clf_perf_kernel *kernel, const struct clf_mapping *mapping)
{
    kernel->generation++;
    /* The image's path is like "[kernel.kallsyms]_text", and its offset is that symbol's address.
     * Its extent is often wrong, so the image is taken to hold whatever is in no module. */
    if (strncmp(mapping->path, CLF_KERNEL, strlen(CLF_KERNEL)) == 0) {
        const char *anchor = mapping->path + strlen(CLF_KERNEL);
        if (*anchor && mapping->offset) {
            kernel->profile->kernel_anchor = clf_profile_string(kernel->profile, anchor);
            kernel->profile->kernel_anchor_address = mapping->offset;
        }
        if (mapping->build_id)
            kernel->build_id = mapping->build_id;
    } else if (mapping->start != 0 && (*mapping->path == '/' || *mapping->path == '[')) {
        clf_space_map(&kernel->modules, mapping);
    }
}

void clf_perf_map_ksymbol(struct clf_perf_kernel *kernel, const struct clf_perf_ksymbol *ksymbol)
{
    struct clf_mapping mapping = {.start = ksymbol->start,
                                  .end = ksymbol->end,
                                  .path = clf_profile_string(kernel->profile, ksymbol->name)};
    clf_space_map(&kernel->generated, &mapping);
    kernel->generation++;
}

static uint32_t make_frame(const struct clf_perf_kernel *kernel, uint64_t address, bool is_caller)
{
    struct clf_frame frame = {
        .offset = address - is_caller, .is_caller = is_caller, .is_kernel = true};
    const struct clf_mapping *module = clf_space_find(&kernel->modules, frame.offset);
    const struct clf_mapping *generated = clf_space_find(&kernel->generated, frame.offset);
    frame.object = module ? module->path : CLF_KERNEL;
    frame.build_id = module ? module->build_id : kernel->build_id;
    frame.symbol = generated ? generated->path : NULL;
    return clf_profile_add_frame(kernel->profile, &frame);
}

uint32_t clf_perf_kernel_frame(struct clf_perf_kernel *kernel, uint64_t address, bool is_caller)
{
    if (!kernel->cache)
        kernel->cache = clf_alloc(1 << CACHE_BITS, sizeof *kernel->cache);
    struct clf_perf_cached_frame *entry =
        &kernel->cache[(2 * address + is_caller) * 0x9e3779b97f4a7c15 >> (64 - CACHE_BITS)];
    if (entry->address != address || entry->is_caller != is_caller ||
        entry->generation != kernel->generation + 1)
        *entry = (struct clf_perf_cached_frame){address, kernel->generation + 1,
                                                make_frame(kernel, address, is_caller), is_caller};
    return entry->frame;
}

void clf_perf_kernel_deinit(struct clf_perf_kernel *kernel)
{
    clf_space_clear(&kernel->modules);
    clf_space_clear(&kernel->generated);
    free(kernel->cache);
}
