/* Reads the workers, the fibers and their stacks: all that must be seen at one instant. */
#include "dump/dump.h"

#include "base/memory.h"
#include "dump/live.h"
#include "dump/stacks.h"

#include <stdlib.h>

enum {
    BLOCKS_MAX = 1 << 16,
    BLOCK_CAPACITY_MAX = 1 << 14,
    TLS_NEARNESS = 4096,
};

struct snapshot {
    struct clf_dump *dump;
    struct clf_stacks *stacks;
};

static bool read_block(struct clf_dump *dump, uint64_t block)
{
    struct clf_census *census = &dump->census;
    uint64_t count, first = block + CLF_ENTRY(census, block_records);
    size_t size = CLF_ENTRY(census, fiber_size);
    /* Each block is a mapping of its own, so an address that is not page-aligned is corrupt. */
    if (block % 4096 ||
        !clf__census_read_number(census, block + CLF_ENTRY(census, block_touched), 4, &count) ||
        count > CLF_ENTRY(census, block_capacity) || count > BLOCK_CAPACITY_MAX)
        return false;
    char *records = clf_resize(NULL, count + 1, size);
    size_t got = clf_target_read(&dump->target, first, records, count * size) / size;
    for (size_t i = 0; i < got; i++) {
        struct clf_census_task fiber;
        if (clf__census_decode(census, first + i * size, records + i * size, &fiber))
            clf__census_add(census, &fiber);
    }
    free(records);
    return got == count;
}

static void read_fibers(struct clf_dump *dump)
{
    struct clf_census *census = &dump->census;
    struct clf_address_map seen = {0};
    uint64_t link = CLF_ENTRY(census, blocks);
    bool is_sound;
    while ((is_sound = clf__census_read_number(census, link, 8, &link)) && link) {
        uint32_t next = seen.count;
        if (!(is_sound = next < BLOCKS_MAX && clf__address_map_add(&seen, link) == next &&
                         read_block(dump, link - CLF_ENTRY(census, block_link))))
            break;
    }
    if (!is_sound)
        clf__census_note_damage(census, "the list of fibers is damaged");
    clf__address_map_deinit(&seen);
}

static const struct clf_target_thread *find_thread(const struct clf_target *target,
                                                   uint32_t own_tid)
{
    for (size_t i = 0; own_tid && i < target->thread_count; i++)
        if (target->threads[i].own_tid == own_tid)
            return &target->threads[i];
    return NULL;
}

static uint64_t sp_of_thread(void *context, uint32_t own_tid)
{
    const struct clf_target *target = context;
    const struct clf_target_thread *thread = find_thread(target, own_tid);
    return thread && thread->registers.mask
               ? thread->registers.values[clf_context_numbers(target->machine).sp]
               : 0;
}

/* Finds the plain thread that owns a task. A thread's task is a thread-local of the library, as is
 * the variable that a worker's `running_at` points to. So both lie at about the same offset from
 * their threads' thread pointers. Returns 0 if no thread fits. *can_tell is false if thread
 * pointers are missing, so that this proves nothing. */
static uint32_t tid_of_task(const struct clf_dump *dump, uint64_t task, bool *can_tell)
{
    const struct clf_target *target = &dump->target;
    const struct clf_census_worker *worker = dump->census.workers;
    const struct clf_target_thread *known = worker ? find_thread(target, worker->tid) : NULL;
    if (!(*can_tell = known && known->thread_pointer))
        return 0;
    uint64_t expected = task - (worker->running_at - known->thread_pointer);
    for (size_t i = 0; i < target->thread_count; i++) {
        if (target->threads[i].thread_pointer - expected + TLS_NEARNESS < 2 * TLS_NEARNESS)
            return target->threads[i].tid;
        *can_tell &= target->threads[i].thread_pointer != 0;
    }
    return 0;
}

static void name_threads(struct clf_dump *dump)
{
    struct clf_census *census = &dump->census;
    bool *has_ended = clf_alloc((size_t)census->task_map.count + 1, sizeof *has_ended);
    for (uint32_t i = 0; i < census->task_map.count; i++) {
        struct clf_census_task *task = &census->tasks[i];
        bool can_tell;
        if (!task->id && !(task->tid = tid_of_task(dump, task->address, &can_tell)))
            has_ended[i] = can_tell;
    }
    for (uint32_t i = 0; i < census->task_map.count; i++)
        if (census->tasks[i].holder_kind == CLF_HOLDER_TASK && has_ended[census->tasks[i].holder])
            census->tasks[i].holder_kind = CLF_HOLDER_ENDED;
    free(has_ended);
}

static void read_all(void *argument)
{
    const struct snapshot *snapshot = argument;
    struct clf_dump *dump = snapshot->dump;
    struct clf_census *census = &dump->census;
    census->knows_now = dump->target.pid && clf_process_now(dump->target.pid, &census->now);
    census->sp_of_thread = sp_of_thread;
    clf__census_read_workers(census);
    read_fibers(dump);
    for (uint32_t i = 0; i < census->task_map.count; i++) {
        const struct clf_target_thread *thread = find_thread(&dump->target, census->tasks[i].tid);
        if (thread)
            census->tasks[i].tid = thread->tid;
        clf_stacks_copy(snapshot->stacks, i, thread);
    }
    clf__census_find_holders(census);
}

/* Gives the workers' threads the ids that they have in our PID namespace. */
static void translate_worker_tids(struct clf_dump *dump)
{
    for (size_t i = 0; i < dump->census.worker_count; i++) {
        struct clf_census_worker *worker = &dump->census.workers[i];
        const struct clf_target_thread *thread = find_thread(&dump->target, worker->tid);
        if (thread)
            worker->tid = thread->tid;
    }
}

bool clf_dump_take_snapshot(struct clf_dump *dump, struct clf_error *error)
{
    struct snapshot snapshot = {dump, clf_stacks_create(dump)};
    bool succeeded = true;
    if (dump->target.pid)
        clf_process_now(dump->target.pid, &dump->census.paused_at);
    if (dump->target.pid)
        succeeded = clf_while_paused(&dump->target, read_all, &snapshot, error);
    else
        read_all(&snapshot);
    if (succeeded) {
        clf_stacks_unwind(snapshot.stacks);
        name_threads(dump);
        translate_worker_tids(dump);
    }
    if (!dump->target.pid && !dump->target.cut && clf_stacks_absent(snapshot.stacks))
        clf_profile_warn(
            &dump->profile,
            "the core lacks the stacks of %zu fibers. gcore gives up on a mapping at "
            "its first guard region; dump the process itself, or use the kernel's core",
            clf_stacks_absent(snapshot.stacks));
    clf_stacks_destroy(snapshot.stacks);
    return succeeded;
}
