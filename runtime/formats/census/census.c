/* Reading the layout, the workers and the fibers' records. */
#include "formats/census/census.h"

#include <stdlib.h>
#include <string.h>

enum {
    ENTRIES_MAX = 4096,
    WORKERS_MAX = 1 << 16, /* of all runtimes together */
    LABEL_SIZE = 256,
    HELD_MIN_NS = 10000000, /* the kernel may keep any thread waiting for less */
};

const char *const clf__fiber_state_names[] = {"running", "runnable", "parked", "not started"};

const char *clf__priority_name(uint8_t priority)
{
    static const char *const names[] = {"normal", "high", "low"};
    return priority < sizeof names / sizeof *names ? names[priority] : "unknown";
}

bool clf__census_grow(struct clf_census *census, void *array, size_t count, size_t size)
{
    if (count & (count - 1))
        return true;
    void *items;
    memcpy(&items, array, sizeof items);
    if (!(items = reallocarray(items, count ? 2 * count : 1, size))) {
        census->lacks_memory = true;
        return false;
    }
    memcpy(array, &items, sizeof items);
    return true;
}

void clf__census_note_damage(struct clf_census *census, const char *damage)
{
    if (!census->damage)
        census->damage = damage;
}

bool clf__census_read_number(const struct clf_census *census, uint64_t address, size_t size,
                             uint64_t *value)
{
    *value = 0;
    if (census->read(census->context, address, value, size) == size)
        return true;
    *value = 0;
    return false;
}

static void read_text(const struct clf_census *census, uint64_t address, char *text, size_t size)
{
    text[census->read(census->context, address, text, size - 1)] = '\0';
}

static void read_reasons(struct clf_census *census)
{
    for (unsigned i = 0; i < CLF_CENSUS_REASONS; i++) {
        char *text = census->reasons[i];
        uint64_t address;
        *text = '\0';
        if (i < CLF_ENTRY(census, reason_count) &&
            clf__census_read_number(census, CLF_ENTRY(census, reason_texts) + 8 * i, 8, &address))
            read_text(census, address, text, sizeof *census->reasons);
        if (!*text)
            snprintf(text, sizeof *census->reasons, "reason %u", i);
    }
}

enum clf_layout_verdict clf__census_read_layout(struct clf_census *census, uint64_t address,
                                                uint64_t *version)
{
    static const char names[][CLF_LAYOUT_NAME_SIZE] = {
#define X(name) #name,
        CLF_LAYOUT_ENTRIES(X)
#undef X
    };
    uint64_t count, forks;
    if (!clf__census_read_number(census, address, 8, version))
        return CLF_LAYOUT_UNREADABLE;
    if (*version != CLF_LAYOUT_VERSION)
        return CLF_LAYOUT_UNKNOWN_VERSION;
    if (!clf__census_read_number(census, address + offsetof(struct clf_layout, count), 8, &count) ||
        count > ENTRIES_MAX)
        return CLF_LAYOUT_UNREADABLE;
    if (count < CLF_LAYOUT_COUNT_MIN)
        return CLF_LAYOUT_INCOMPLETE;
    for (size_t i = 0; i < CLF_LAYOUT_COUNT && i < count; i++) {
        struct clf_layout_entry entry;
        uint64_t at = address + offsetof(struct clf_layout, entries) + i * sizeof entry;
        if (census->read(census->context, at, &entry, sizeof entry) != sizeof entry ||
            memcmp(entry.name, names[i], sizeof entry.name) != 0)
            return CLF_LAYOUT_UNREADABLE;
        census->layout[i] = entry.value;
    }
    if (CLF_ENTRY(census, fiber_size) - 1 >= CLF_CENSUS_RECORD_MAX ||
        !clf__census_read_number(census, CLF_ENTRY(census, forks), 4, &forks))
        return CLF_LAYOUT_UNREADABLE;
    census->forks = (uint32_t)forks;
    read_reasons(census);
    return CLF_LAYOUT_GOOD;
}

static void note_time(struct clf_census *census, int64_t time)
{
    if (!census->knows_now && time > census->now)
        census->now = time;
}

/* The fiber that a worker's thread has yet to leave for the running one, or 0. See layout.h. */
static uint64_t read_leaving(const struct clf_census *census,
                             const struct clf_census_worker *worker)
{
    uint64_t fiber, coro, pc, sp, offset = CLF_ENTRY(census, worker_leaving);
    if (!offset || !clf__census_read_number(census, worker->address + offset, 8, &fiber) ||
        !fiber ||
        !clf__census_read_number(census, fiber + CLF_ENTRY(census, fiber_coro), 8, &coro) ||
        !clf__census_read_number(census, coro + CLF_ENTRY(census, coro_pc), 8, &pc) ||
        !clf__census_read_number(census, coro + CLF_ENTRY(census, coro_own), 8, &sp))
        return 0;
    bool is_at_sp =
        census->sp_of_thread && sp == census->sp_of_thread(census->context, worker->tid);
    return (int64_t)pc < 0 || is_at_sp ? fiber : 0;
}

/* Reads a field that release 1.0 lacks, where its offset is 0. Returns false if it is lacking. */
static bool read_newer(const struct clf_census *census, uint64_t object, uint64_t offset,
                       size_t size, uint64_t *value)
{
    return offset && clf__census_read_number(census, object + offset, size, value);
}

/* Makes `key` lead to the next worker's index. A key that repeats, as only damage can cause, would
 * lead the later ones astray. */
static bool map_worker(struct clf_census *census, struct clf_address_map *map, uint64_t key)
{
    uint32_t index = clf__address_map_add(map, key);
    census->lacks_memory |= index == CLF_NO_INDEX;
    return index == census->worker_count;
}

static bool read_worker(struct clf_census *census, struct clf_census_worker worker)
{
    uint64_t address = worker.address, tid, polled_at, number, is_busy;
    if (census->worker_count == WORKERS_MAX ||
        !clf__census_read_number(census, address + CLF_ENTRY(census, worker_tid), 4, &tid) ||
        !clf__census_read_number(census, address + CLF_ENTRY(census, worker_polled_at), 8,
                                 &polled_at) ||
        !clf__census_read_number(census, address + CLF_ENTRY(census, worker_running), 8,
                                 &worker.running_at) ||
        (worker.running_at &&
         !clf__census_read_number(census, worker.running_at, 8, &worker.running)) ||
        !clf__census_grow(census, &census->workers, census->worker_count, sizeof worker))
        return false;
    worker.tid = (uint32_t)tid;
    worker.polled_at = (int64_t)polled_at;
    worker.is_busy =
        read_newer(census, address, CLF_ENTRY(census, worker_is_busy), 1, &is_busy) && is_busy;
    if (!map_worker(census, &census->worker_map, address) ||
        (read_newer(census, address, CLF_ENTRY(census, worker_number), 2, &number) &&
         !map_worker(census, &census->worker_number_map, number + 1)))
        return false;
    uint64_t leaving = worker.running ? read_leaving(census, &worker) : 0;
    worker.running = leaving ? leaving : worker.running;
    census->workers[census->worker_count++] = worker;
    note_time(census, (int64_t)polled_at);
    if (!worker.running || !clf__census_grow(census, &census->running_workers,
                                             census->running.count, sizeof(uint32_t)))
        return true;
    uint32_t index = clf__address_map_add(&census->running, worker.running);
    if (index == CLF_NO_INDEX)
        census->lacks_memory = true;
    else
        census->running_workers[index] = (uint32_t)census->worker_count - 1;
    return true;
}

static bool read_runtime(struct clf_census *census, uint64_t runtime)
{
    uint64_t count, workers = runtime + CLF_ENTRY(census, runtime_workers);
    clf__census_read_number(census, runtime + CLF_ENTRY(census, runtime_worker_count), 4, &count);
    uint64_t serial;
    if (!read_newer(census, runtime, CLF_ENTRY(census, runtime_serial), 4, &serial))
        serial = census->runtime_count;
    census->runtime_count++;
    for (uint32_t i = 0; i < count; i++) {
        struct clf_census_worker worker = {.address = workers + i * CLF_ENTRY(census, worker_size),
                                           .runtime = (uint32_t)serial,
                                           .index = i};
        if (!read_worker(census, worker))
            return false;
    }
    return count > 0;
}

void clf__census_read_workers(struct clf_census *census)
{
    struct clf_address_map seen = {0};
    uint64_t link = CLF_ENTRY(census, runtimes);
    bool is_sound;
    while ((is_sound = clf__census_read_number(census, link, 8, &link)) && link) {
        uint32_t next = seen.count;
        if (!(is_sound = clf__address_map_add(&seen, link) == next &&
                         read_runtime(census, link - CLF_ENTRY(census, runtime_link))))
            break;
    }
    if (!is_sound)
        clf__census_note_damage(census, "the list of workers is damaged");
    clf__address_map_deinit(&seen);
}

int64_t clf__census_held(const struct clf_census *census, const struct clf_census_worker *worker)
{
    int64_t now = census->paused_at ? census->paused_at : census->now;
    if (!worker->is_busy || worker->polled_at <= 0 || worker->polled_at >= now)
        return 0;
    return now - worker->polled_at >= HELD_MIN_NS ? now - worker->polled_at : 0;
}

static uint64_t field_at(const struct clf_census *census, const void *record, uint64_t offset,
                         size_t size)
{
    uint64_t value = 0, record_size = CLF_ENTRY(census, fiber_size);
    if (offset < record_size && size <= record_size - offset)
        memcpy(&value, (const char *)record + offset, size);
    return value;
}

#define FIELD(name, size) field_at(census, record, CLF_ENTRY(census, fiber_##name), size)

/* Decodes the part of a record that a fiber and a thread have in common. */
static void decode_wait(const struct clf_census *census, uint64_t address, const void *record,
                        struct clf_census_task *task)
{
    *task = (struct clf_census_task){
        .address = address, .on_worker = CLF_NO_INDEX, .state = CLF_FIBER_RUNNABLE};
    bool is_armed = FIELD(state, 4) & CLF_ENTRY(census, state_armed);
    /* A fiber also counts as parked between its claim and its wake, which for clf_blocking is the
     * whole call. It no longer waits for the awaited object then. A thread's reason is not cleared
     * when its wait times out, so a thread counts as parked only while it is armed. */
    if (is_armed || (FIELD(kind, 1) && FIELD(reason, 1))) {
        task->state = CLF_FIBER_PARKED;
        task->reason = (uint8_t)FIELD(reason, 1);
    }
    if (is_armed) {
        task->awaited = FIELD(awaited, 8);
        task->has_deadline = FIELD(kind, 1) && FIELD(deadline, 8) && !FIELD(rechecks, 1);
        task->due = (int64_t)FIELD(due, 8);
    }
}

/* For a fiber that is not running. Release 1.0 tells only where one last ran. */
static uint32_t find_worker(const struct clf_census *census, const void *record,
                            const struct clf_census_task *fiber)
{
    bool may_have_moved =
        fiber->state == CLF_FIBER_RUNNABLE && FIELD(kind, 1) == CLF_ENTRY(census, kind_migratable);
    uint32_t index = CLF_NO_INDEX;
    if (CLF_ENTRY(census, fiber_queued_on) && (fiber->state == CLF_FIBER_NEW || may_have_moved))
        index = clf__address_map_find(&census->worker_number_map, FIELD(queued_on, 2) + 1);
    else if (fiber->coro && fiber->worker)
        index = clf__address_map_find(&census->worker_map, fiber->worker);
    return index < census->worker_count ? index : CLF_NO_INDEX;
}

bool clf__census_decode(const struct clf_census *census, uint64_t address, const void *record,
                        struct clf_census_task *task)
{
    if (!FIELD(id, 8) || FIELD(ended, 1) || FIELD(forks, 4) != census->forks)
        return false;
    decode_wait(census, address, record, task);
    task->id = FIELD(id, 8);
    task->spawner = FIELD(spawner, 8);
    task->spawned_at = FIELD(spawned_at, 8) - 1;
    task->fn = FIELD(fn, 8);
    task->coro = FIELD(coro, 8);
    task->worker = FIELD(worker, 8);
    task->ticket = FIELD(ticket, 8);
    task->priority = CLF_ENTRY(census, fiber_priority) ? (uint8_t)FIELD(priority, 1) : 0;
    task->label_address = FIELD(label, 8);
    task->parked_at = (int64_t)FIELD(parked_at, 8);
    uint32_t running = clf__address_map_find(&census->running, address);
    if (running != CLF_NO_INDEX) {
        task->state = CLF_FIBER_RUNNING;
        task->on_worker = census->running_workers[running];
        task->tid = census->workers[task->on_worker].tid;
    } else {
        task->state = task->coro ? task->state : CLF_FIBER_NEW;
        task->on_worker = find_worker(census, record, task);
    }
    if (task->state != CLF_FIBER_PARKED)
        task->awaited = task->reason = task->has_deadline = false;
    return true;
}

bool clf__census_read_task(const struct clf_census *census, uint64_t address,
                           struct clf_census_task *task)
{
    char record[CLF_CENSUS_RECORD_MAX];
    size_t size = CLF_ENTRY(census, fiber_size);
    size_t got = census->read(census->context, address, record, size);
    memset(record + got, 0, size - got); /* a thread's task is shorter */
    if (got <= CLF_ENTRY(census, fiber_kind))
        return false;
    if (FIELD(kind, 1))
        return got == size && clf__census_decode(census, address, record, task);
    decode_wait(census, address, record, task);
    return true;
}

static const char *label_at(struct clf_census *census, uint64_t address)
{
    uint32_t next = census->label_map.count;
    uint32_t index = clf__address_map_find(&census->label_map, address);
    if (index != CLF_NO_INDEX)
        return census->labels[index];
    if (!clf__census_grow(census, &census->labels, next, sizeof *census->labels))
        return NULL;
    char text[LABEL_SIZE];
    read_text(census, address + CLF_ENTRY(census, label_text), text, sizeof text);
    if (clf__address_map_add(&census->label_map, address) == next &&
        (census->labels[next] = strdup(*text ? text : "[unreadable]")))
        return census->labels[next];
    census->lacks_memory = true;
    return NULL;
}

uint32_t clf__census_add(struct clf_census *census, const struct clf_census_task *task)
{
    uint32_t next = census->task_map.count;
    if (!clf__census_grow(census, &census->tasks, next, sizeof *task))
        return CLF_NO_INDEX;
    uint32_t index = clf__address_map_add(&census->task_map, task->address);
    census->lacks_memory |= index == CLF_NO_INDEX;
    if (index == next) {
        census->tasks[index] = *task;
        if (task->label_address)
            census->tasks[index].label = label_at(census, task->label_address);
        note_time(census, task->parked_at);
    }
    return index;
}

void clf__census_set_stack(struct clf_census *census, struct clf_census_task *task,
                           const uint64_t *frames, size_t depth, bool is_whole)
{
    task->first_frame = census->frame_count;
    task->is_whole = is_whole;
    for (task->depth = 0; task->depth < depth; task->depth++) {
        if (!clf__census_grow(census, &census->frames, census->frame_count, sizeof *frames))
            return;
        census->frames[census->frame_count++] = frames[task->depth];
    }
}

void clf__census_deinit(struct clf_census *census)
{
    for (uint32_t i = 0; i < census->label_map.count; i++)
        free(census->labels[i]);
    for (uint32_t i = 0; census->sites && i < census->site_map.count; i++)
        free(census->sites[i].names);
    clf__address_map_deinit(&census->worker_map);
    clf__address_map_deinit(&census->worker_number_map);
    clf__address_map_deinit(&census->running);
    clf__address_map_deinit(&census->task_map);
    clf__address_map_deinit(&census->mark_map);
    clf__address_map_deinit(&census->label_map);
    clf__address_map_deinit(&census->site_map);
    free(census->workers);
    free(census->running_workers);
    free(census->tasks);
    free(census->labels);
    free(census->frames);
    free(census->cycles);
    free(census->fibers);
    free(census->groups);
    free(census->sites);
}
