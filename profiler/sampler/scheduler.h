/* Finds a fiber scheduler in a loaded object, by the note that formats/layout.h describes. */
#ifndef CLF_SAMPLER_SCHEDULER_H
#define CLF_SAMPLER_SCHEDULER_H

#include <clearfiber/base.h>

#include <elf.h>

/* All zero if the object has no scheduler, or one whose layout version we do not know. */
struct clf_scheduler {
    const char *(*running_label)(void);
    const char *(*label_at_sp)(uintptr_t sp); /* NULL in release 1.0, which needs none */
    uintptr_t roots[2];                       /* the return addresses in clf_fiber_root */
};

/* Call it only in a job (exclusive.h). */
struct clf_scheduler clf__find_scheduler(const Elf64_Phdr *segments, size_t count, uintptr_t bias);

#endif
