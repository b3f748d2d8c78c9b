#include "input/perf/convert/jits.h"

#include "symbols/runtime.h"

static void examine(const struct clf_perf_conversion *conversion, int32_t pid,
                    const struct clf_mapping *mapping)
{
    if (!mapping->is_executable || clf_jit_pid(mapping->path))
        return;
    struct clf_jit *jit = clf_jits_get(&conversion->profile->jits, pid);
    if (clf_is_jitdump(mapping->path))
        jit->has_jitdump = true;
    else if (jit->runtime == CLF_RUNTIME_JIT)
        jit->runtime =
            clf_finder_jit_compiler(conversion->finder, mapping->path, mapping->build_id);
}

void clf_perf_watch_for_jit(const struct clf_perf_conversion *conversion,
                            struct clf_perf_process *process, const struct clf_mapping *mapping)
{
    /* The compiler is mapped before its code in a process that is seen to start, but a running one
     * is described in the order of its addresses. */
    if (process->jit_pid) {
        examine(conversion, process->jit_pid, mapping);
        return;
    }
    process->jit_pid = mapping->is_executable ? clf_jit_pid(mapping->path) : 0;
    for (size_t i = 0; process->jit_pid && i < process->space.count; i++)
        examine(conversion, process->jit_pid, &process->space.mappings[i]);
}
