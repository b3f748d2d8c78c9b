/* A process to dump, alive or in a core file: its memory, its files and its threads. */
#ifndef CLF_DUMP_TARGET_H
#define CLF_DUMP_TARGET_H

#include "base/cursor.h"
#include "base/error.h"
#include "profile/profile.h"
#include "symbols/machine.h"

#include <sys/types.h>

/* A mapping of a file, or the vDSO. */
struct clf_region {
    uint64_t start, end, offset;
    const char *path; /* interned in the profile */
    int fd;           /* the open file, borrowed, to read what a core leaves out; or -1 */
};

/* A range of memory that a core holds, or would if it were not cut short. */
struct clf_segment {
    uint64_t start, end, offset;
};

/* Registers, indexed by perf's numbers for them, as the unwinder takes them. */
struct clf_registers {
    uint64_t mask;
    uint64_t values[33];
};

/* perf's numbers for the registers that a switch saves. */
struct clf_context_numbers {
    unsigned pc, sp, fp, base;
    unsigned from_pc, to_pc; /* inside a route: where its caller and its target go on */
};

struct clf_target_thread {
    uint32_t tid;     /* in our PID namespace */
    uint32_t own_tid; /* in the process's own PID namespace */
    struct clf_registers registers;
    uint64_t thread_pointer; /* or 0 */
};

struct clf_target {
    struct clf_profile *profile; /* for strings and warnings */
    const char *name;            /* for messages */
    const struct clf_machine *machine;
    const char *executable;     /* as a region's path, or NULL */
    struct clf_region *regions; /* sorted */
    size_t region_count;
    struct clf_target_thread *threads;
    size_t thread_count;
    uint64_t vector_granule; /* of aarch64's SVE, as its threads have it; or 0 */

    pid_t pid;           /* the id of one of its live threads; 0 for a core */
    const char *sysroot; /* its root directory, or NULL if it sees the same files as we do */

    int core;
    struct clf_segment *segments; /* sorted */
    size_t segment_count;
    const char *cut; /* says how much of the core is missing, or NULL */
};

/* The caller first sets `profile`, and sets `core` to -1. Opening does not pause a live process. */
bool clf_target_open_live(struct clf_target *target, pid_t pid, struct clf_error *error);
bool clf_target_open_core(struct clf_target *target, const char *path, const char *executable,
                          struct clf_error *error);
void clf_target_deinit(struct clf_target *target);

/* Each returns how many bytes could be read, from the first. */
size_t clf_target_read(void *target, uint64_t address, void *buffer, size_t size);
size_t clf_core_read(const struct clf_target *target, uint64_t address, void *buffer, size_t size);

const struct clf_region *clf_target_region(const struct clf_target *target, uint64_t address);
void clf_target_add_region(struct clf_target *target, uint64_t start, uint64_t end, uint64_t offset,
                           const char *path);

/* `set` is the kernel's NT_PRSTATUS register set. The result lasts until the next is added. */
struct clf_target_thread *clf_target_add_thread(struct clf_target *target, uint32_t tid,
                                                struct clf_cursor set);

/* `set` is the start of a thread's NT_ARM_SVE register set. */
void clf_target_read_sve(struct clf_target *target, struct clf_cursor set);

struct clf_context_numbers clf_context_numbers(const struct clf_machine *machine);

static inline void clf_registers_set(struct clf_registers *registers, unsigned number,
                                     uint64_t value)
{
    registers->mask |= UINT64_C(1) << number;
    registers->values[number] = value;
}

/* `stack` is a copy of a thread's stack, whose offsets are addresses. If that is an alternate
 * signal stack, this fills in the registers of the code that was interrupted, and returns the top
 * of the signal stack. Otherwise it returns 0. */
uint64_t clf_find_interrupted_context(const struct clf_machine *machine, struct clf_cursor stack,
                                      struct clf_registers *registers);

#endif
