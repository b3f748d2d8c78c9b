/* Who waits for whom. A task waits for at most one other, so cycles share no members. */
#include "formats/census/census.h"
#include "formats/reader_mark.h"

#include <stdlib.h>

static bool waits_for_rwlock(const struct clf_census *census, const struct clf_census_task *task)
{
    return task->awaited && task->reason == CLF_ENTRY(census, reason_rwlock);
}

static uint64_t read_sole_reader(const struct clf_census *census, uint64_t lock)
{
    uint64_t marks;
    clf__census_read_number(census, lock + CLF_ENTRY(census, rwlock_marks), 8, &marks);
    uint32_t index = marks ? clf__address_map_find(&census->mark_map, marks) : CLF_NO_INDEX;
    if (index == CLF_NO_INDEX || clf__reader_mark(census->tasks[index].id) != marks)
        return 0;
    return census->tasks[index].address;
}

static void map_marks(struct clf_census *census)
{
    for (uint32_t i = 0; i < census->task_map.count; i++) {
        const struct clf_census_task *task = &census->tasks[i];
        uint64_t mark = clf__reader_mark(task->id ? task->id : task->address);
        census->lacks_memory |= clf__address_map_add(&census->mark_map, mark) == CLF_NO_INDEX;
    }
}

uint64_t clf__census_read_holder(const struct clf_census *census,
                                 const struct clf_census_task *task)
{
    uint64_t holder = 0;
    if (!task->awaited)
        return 0;
    if (task->reason == CLF_ENTRY(census, reason_join))
        return task->awaited;
    if (task->reason == CLF_ENTRY(census, reason_mutex))
        clf__census_read_number(census, task->awaited + CLF_ENTRY(census, mutex_holder), 8,
                                &holder);
    else if (task->reason == CLF_ENTRY(census, reason_rwlock))
        clf__census_read_number(census, task->awaited + CLF_ENTRY(census, rwlock_writer), 8,
                                &holder);
    if (!holder && waits_for_rwlock(census, task))
        return read_sole_reader(census, task->awaited);
    return holder & ~UINT64_C(1);
}

/* Only a reader of a read-write lock can really wait for itself. Any other task that seems to was
 * granted the lock after its record was read. */
static bool waits_for_itself(const struct clf_census *census, const struct clf_census_task *task)
{
    struct clf_census_task now;
    return waits_for_rwlock(census, task) && clf__census_read_task(census, task->address, &now) &&
           now.awaited == task->awaited && now.parked_at == task->parked_at &&
           read_sole_reader(census, task->awaited) == task->address;
}

static enum clf_holder_kind find_holder(struct clf_census *census,
                                        const struct clf_census_task *task, uint64_t *holder)
{
    if (waits_for_rwlock(census, task) && census->mark_map.count == 0)
        map_marks(census);
    uint64_t address = clf__census_read_holder(census, task);
    *holder = 0;
    if (!address) {
        if (waits_for_rwlock(census, task))
            clf__census_read_number(census, task->awaited + CLF_ENTRY(census, rwlock_readers), 8,
                                    holder);
        return *holder ? CLF_HOLDER_READERS : CLF_HOLDER_NONE;
    }
    if (address == task->address && !waits_for_itself(census, task))
        return CLF_HOLDER_NONE;
    struct clf_census_task other;
    *holder = clf__address_map_find(&census->task_map, address);
    if (*holder == CLF_NO_INDEX && clf__census_read_task(census, address, &other))
        *holder = clf__census_add(census, &other);
    return *holder == CLF_NO_INDEX ? CLF_HOLDER_ENDED : CLF_HOLDER_TASK;
}

static void find_descriptor(const struct clf_census *census, struct clf_census_task *task)
{
    uint64_t number = 0;
    task->has_descriptor =
        task->awaited && task->reason >= CLF_ENTRY(census, first_descriptor_reason) &&
        clf__census_read_number(census, task->awaited + CLF_ENTRY(census, descriptor_number), 4,
                                &number);
    task->descriptor = (uint32_t)number;
}

void clf__census_find_holders(struct clf_census *census)
{
    /* find_holder adds plain threads, which may move `tasks`. The loop reaches those too, since
     * they may be waiting themselves. */
    for (uint32_t i = 0; i < census->task_map.count; i++) {
        uint64_t holder;
        enum clf_holder_kind kind = find_holder(census, &census->tasks[i], &holder);
        census->tasks[i].holder_kind = kind;
        census->tasks[i].holder = holder;
        find_descriptor(census, &census->tasks[i]);
    }
}

static struct clf_census_cycle measure_cycle(const struct clf_census *census, uint32_t member)
{
    struct clf_census_cycle cycle = {.first = member};
    uint32_t at = member;
    do {
        const struct clf_census_task *task = &census->tasks[at];
        cycle.length++;
        cycle.threads += !task->id;
        cycle.has_deadline |= task->has_deadline;
        if (task->id - 1 < census->tasks[cycle.first].id - 1) /* the lowest id; 0 wraps round */
            cycle.first = at;
        at = (uint32_t)task->holder;
    } while (at != member);
    return cycle;
}

void clf__census_find_cycles(struct clf_census *census,
                             bool (*confirm)(const struct clf_census *census,
                                             const struct clf_census_cycle *cycle))
{
    struct clf_census_task *tasks = census->tasks;
    uint32_t *reached_by = calloc((size_t)census->task_map.count + 1, sizeof *reached_by);
    census->lacks_memory |= !reached_by;
    for (uint32_t walk = 1; reached_by && walk <= census->task_map.count; walk++) {
        uint32_t at = walk - 1;
        for (; !reached_by[at] && tasks[at].holder_kind == CLF_HOLDER_TASK;
             at = (uint32_t)tasks[at].holder)
            reached_by[at] = walk;
        if (reached_by[at] != walk)
            continue;
        struct clf_census_cycle cycle = measure_cycle(census, at);
        if ((confirm && !confirm(census, &cycle)) ||
            !clf__census_grow(census, &census->cycles, census->cycle_count, sizeof cycle))
            continue;
        census->cycles[census->cycle_count++] = cycle;
        for (; !tasks[at].is_in_cycle; at = (uint32_t)tasks[at].holder)
            tasks[at].is_in_cycle = true;
    }
    free(reached_by);
}

int64_t clf__census_waited(const struct clf_census *census, const struct clf_census_task *task)
{
    if (task->state != CLF_FIBER_PARKED || task->parked_at <= 0)
        return -1;
    return census->now > task->parked_at ? census->now - task->parked_at : 0;
}

int64_t clf__census_overdue(const struct clf_census *census, const struct clf_census_task *task)
{
    return task->has_deadline && task->due > 0 && census->now > task->due ? census->now - task->due
                                                                          : 0;
}
