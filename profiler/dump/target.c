#include "dump/target.h"

#include "base/memory.h"
#include "base/safe_read.h"

#include <elf.h>
#include <stdlib.h>
#include <unistd.h>

size_t clf_target_read(void *target, uint64_t address, void *buffer, size_t size)
{
    pid_t pid = ((const struct clf_target *)target)->pid;
    return pid ? clf__read_memory_of(pid, address, buffer, size)
               : clf_core_read(target, address, buffer, size);
}

static int compare_to_region(const void *key, const void *item)
{
    const struct clf_region *region = item;
    uint64_t address = *(const uint64_t *)key;
    return address < region->start ? -1 : address >= region->end;
}

const struct clf_region *clf_target_region(const struct clf_target *target, uint64_t address)
{
    return target->region_count ? bsearch(&address, target->regions, target->region_count,
                                          sizeof *target->regions, compare_to_region)
                                : NULL;
}

void clf_target_add_region(struct clf_target *target, uint64_t start, uint64_t end, uint64_t offset,
                           const char *path)
{
    target->regions = clf_grow(target->regions, target->region_count, sizeof *target->regions);
    target->regions[target->region_count++] =
        (struct clf_region){start, end, offset, clf_profile_string(target->profile, path), -1};
}

struct clf_context_numbers clf_context_numbers(const struct clf_machine *machine)
{
    return machine->elf_machine == EM_AARCH64
               ? (struct clf_context_numbers){.pc = 32,
                                              .sp = 31,
                                              .fp = 29,
                                              .base = 19,
                                              .from_pc = 3,
                                              .to_pc = 4}
               : (struct clf_context_numbers){
                     .pc = 8, .sp = 7, .fp = 6, .base = 1, .from_pc = 0, .to_pc = 2};
}

static void read_x86_64_registers(struct clf_target_thread *thread, struct clf_cursor set)
{
    /* perf's number for each word of struct user_regs_struct, up to fs_base. */
    static const int numbers[] = {23, 22, 21, 20, 6,  1, 19, 18, 17, 16, 0,
                                  2,  3,  4,  5,  -1, 8, -1, -1, 7,  -1};
    for (size_t i = 0; i < CLF_COUNT_OF(numbers); i++) {
        uint64_t value = clf_cursor_u64(&set);
        if (numbers[i] >= 0 && !set.failed)
            clf_registers_set(&thread->registers, (unsigned)numbers[i], value);
    }
    thread->thread_pointer = clf_cursor_u64(&set);
}

struct clf_target_thread *clf_target_add_thread(struct clf_target *target, uint32_t tid,
                                                struct clf_cursor set)
{
    target->threads = clf_grow(target->threads, target->thread_count, sizeof *target->threads);
    struct clf_target_thread *thread = &target->threads[target->thread_count++];
    *thread = (struct clf_target_thread){.tid = tid, .own_tid = tid};
    if (target->machine->elf_machine == EM_X86_64)
        read_x86_64_registers(thread, set);
    else
        for (unsigned i = 0;
             i < CLF_COUNT_OF(thread->registers.values) && clf_cursor_left(&set) >= 8; i++)
            clf_registers_set(&thread->registers, i, clf_cursor_u64(&set));
    return thread;
}

void clf_target_read_sve(struct clf_target *target, struct clf_cursor set)
{
    clf_cursor_array(&set, 2, sizeof(uint32_t)); /* the set's size, now and at most */
    target->vector_granule = clf_cursor_u16(&set) / sizeof(uint64_t);
}

void clf_target_deinit(struct clf_target *target)
{
    if (target->core >= 0)
        close(target->core);
    free(target->regions);
    free(target->threads);
    free(target->segments);
}
