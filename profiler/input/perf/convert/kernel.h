/* The kernel's mappings, and its frames. */
#ifndef CLF_INPUT_PERF_CONVERT_KERNEL_H
#define CLF_INPUT_PERF_CONVERT_KERNEL_H

#include "input/perf/decode/record.h"
#include "profile/profile.h"
#include "unwind/space.h"

/* Set `profile`, and zero the rest. */
struct clf_perf_kernel {
    struct clf_profile *profile;
    const char *build_id; /* of the image; interned, or NULL */
    struct clf_space modules;
    struct clf_space generated; /* BPF programs and trampolines; `path` is the symbol */
    struct clf_perf_cached_frame *cache;
    uint64_t generation; /* counts changes to the mappings, each of which empties the cache */
};

void clf_perf_map_kernel(struct clf_perf_kernel *kernel, const struct clf_mapping *mapping);
void clf_perf_map_ksymbol(struct clf_perf_kernel *kernel, const struct clf_perf_ksymbol *ksymbol);

/* Returns the frame's number in the profile. A caller's `address` is its return address. */
uint32_t clf_perf_kernel_frame(struct clf_perf_kernel *kernel, uint64_t address, bool is_caller);

void clf_perf_kernel_deinit(struct clf_perf_kernel *kernel);

#endif
