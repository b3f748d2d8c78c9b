/* A *census* is what a dump knows of a process's fibers. Both clf_dump and `clearfiber dump` are
 * built from this code, so it sees the process only through the `read` callback and the layout
 * table, and trusts neither.
 *
 * The steps are, in order: read the layout and the workers, add the fibers and their stacks, find
 * who holds what they wait for, find the cycles, group the fibers, name the code addresses, and
 * write. A failed allocation sets `lacks_memory`, after which the census must not be written. */
#ifndef CLF_FORMATS_CENSUS_CENSUS_H
#define CLF_FORMATS_CENSUS_CENSUS_H

#include "formats/census/address_map.h"
#include "formats/layout.h"

#include <stdbool.h>
#include <stdio.h>

enum {
    CLF_CENSUS_DEPTH_MAX = 1024,
    CLF_CENSUS_RECORD_MAX = 2048, /* bytes of a fiber's record */
    CLF_CENSUS_REASONS = 256,
};

enum clf_fiber_state {
    CLF_FIBER_RUNNING,
    CLF_FIBER_RUNNABLE,
    CLF_FIBER_PARKED,
    CLF_FIBER_NEW,
    CLF_FIBER_STATES
};

extern const char *const clf__fiber_state_names[CLF_FIBER_STATES];

/* "normal", "high" or "low"; or "unknown" for a damaged record's. */
const char *clf__priority_name(uint8_t priority);

enum clf_holder_kind {
    CLF_HOLDER_NONE,
    CLF_HOLDER_TASK, /* a task in this census */
    CLF_HOLDER_ENDED,
    CLF_HOLDER_READERS,
};

/* A fiber, or a plain thread that holds a lock. */
struct clf_census_task {
    uint64_t address;
    uint64_t id; /* 0 for a thread */
    uint64_t spawner, spawned_at, fn, coro, worker, awaited, ticket, label_address;
    int64_t parked_at;
    int64_t due;       /* if it has a deadline */
    const char *label; /* or NULL */
    uint32_t tid;      /* of a running fiber or a thread; 0 if unknown */
    /* The worker on which it runs, is queued or has parked: an index in `workers`, or CLF_NO_INDEX
     * if that is unknown. */
    uint32_t on_worker;
    enum clf_fiber_state state;
    uint8_t reason;
    uint8_t priority; /* 0 is normal */
    bool has_deadline;
    bool is_in_cycle;
    bool has_descriptor; /* it waits on one, and `descriptor` is its number */
    uint32_t descriptor;

    /* Whom it waits for: a lock's holder, or the fiber that it joins. */
    enum clf_holder_kind holder_kind;
    uint64_t holder; /* an index in `tasks`, or the number of readers */

    bool is_whole;
    uint32_t depth;
    size_t first_frame;
};

struct clf_census_worker {
    uint64_t address;
    uint64_t running;    /* a fiber's address, or 0 */
    uint64_t running_at; /* the address of the thread-local that holds `running` */
    uint32_t tid;
    uint32_t runtime, index; /* its runtime's number, and its own within that */
    int64_t polled_at;
    bool is_busy;

    /* Set by clf__census_group. */
    size_t counts[CLF_FIBER_STATES];
    const struct clf_census_task *running_fiber;
};

/* Following `holder` from `first` leads back there in `length` steps. */
struct clf_census_cycle {
    uint32_t first, length;
    uint32_t threads; /* how many members are plain threads, whose deadlines are unknown */
    bool has_deadline;
};

struct clf_census_group {
    struct clf_census_task **members; /* sorted by id */
    size_t count;
    bool has_cycle;
};

/* One function at an address. Each string may be NULL. */
struct clf_code_name {
    const char *function, *file, *object;
    uint64_t offset; /* in the object */
    uint32_t line;
};

/* The functions at one code address, innermost first. There is at least one, and each but the last
 * is inlined into the next. */
struct clf_census_site {
    struct clf_code_name *names; /* freed with the census */
    uint32_t count;
};

struct clf_census {
    /* Returns how many bytes could be read, from the first. */
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
    /* A stopped thread's stack pointer, or 0. It is NULL if the threads are not stopped. */
    uint64_t (*sp_of_thread)(void *context, uint32_t tid);
    void *context;
    uint64_t layout[CLF_LAYOUT_COUNT]; /* 0 for an entry that the process's release lacks */
    uint32_t forks;
    char reasons[CLF_CENSUS_REASONS][32];

    int64_t now;       /* by the process's monotonic clock */
    bool knows_now;    /* if false, `now` is the latest time that the process recorded */
    int64_t paused_at; /* by the same clock, just before the dump stopped the process; or 0 */
    bool groups_by_worker;
    bool lacks_memory;
    const char *damage; /* the first sign that the census is incomplete, or NULL */

    struct clf_census_worker *workers;
    size_t worker_count, runtime_count;
    /* From a worker's address, and from its number plus 1, to its index in `workers`. */
    struct clf_address_map worker_map, worker_number_map;
    struct clf_address_map running;  /* the fibers that are running */
    uint32_t *running_workers;       /* their workers, by index in `running` */
    struct clf_address_map task_map; /* from a task's address to its index in `tasks` */
    struct clf_census_task *tasks;
    struct clf_address_map mark_map; /* the same from its clf__reader_mark; filled on demand */
    struct clf_address_map label_map;
    char **labels;
    uint64_t *frames; /* each a return address minus one, and so inside its call */
    size_t frame_count;
    struct clf_census_cycle *cycles;
    size_t cycle_count;

    struct clf_census_task **fibers; /* sorted so that each group is contiguous */
    size_t fiber_count;
    struct clf_census_group *groups;
    size_t group_count;
    struct clf_address_map site_map; /* from a code address to its index in `sites` */
    struct clf_census_site *sites;
};

#define CLF_ENTRY(census, name) ((census)->layout[CLF_LAYOUT_##name])

/* census.c */

enum clf_layout_verdict {
    CLF_LAYOUT_GOOD,
    CLF_LAYOUT_UNREADABLE,
    CLF_LAYOUT_UNKNOWN_VERSION,
    CLF_LAYOUT_INCOMPLETE,
};

enum clf_layout_verdict clf__census_read_layout(struct clf_census *census, uint64_t address,
                                                uint64_t *version);
void clf__census_read_workers(struct clf_census *census);

/* How long a worker has been held: busy, and not polling. It is 0 for a time too short to matter.
 */
int64_t clf__census_held(const struct clf_census *census, const struct clf_census_worker *worker);

/* Reads a little-endian number of `size` bytes. On failure it stores 0 and returns false. */
bool clf__census_read_number(const struct clf_census *census, uint64_t address, size_t size,
                             uint64_t *value);

/* Both return false for a record that is free, has ended, or was inherited by fork. The first
 * decodes a copy of a fiber's record. The second reads the record itself, and also accepts a plain
 * thread's task. */
bool clf__census_decode(const struct clf_census *census, uint64_t address, const void *record,
                        struct clf_census_task *task);
bool clf__census_read_task(const struct clf_census *census, uint64_t address,
                           struct clf_census_task *task);

/* Returns the task's index, or CLF_NO_INDEX without memory. A task that was added before is left
 * unchanged. */
uint32_t clf__census_add(struct clf_census *census, const struct clf_census_task *task);

void clf__census_set_stack(struct clf_census *census, struct clf_census_task *task,
                           const uint64_t *frames, size_t depth, bool is_whole);

void clf__census_note_damage(struct clf_census *census, const char *damage);

/* Makes room for element `count` of an array, whose capacity is implied by its count: only this
 * function may have allocated it. `array` is the address of the pointer to it. */
bool clf__census_grow(struct clf_census *census, void *array, size_t count, size_t size);

void clf__census_deinit(struct clf_census *census);

/* census_waits.c */

/* Reads from the process which task `task` is waiting for at this moment. Returns its address, or
 * 0. */
uint64_t clf__census_read_holder(const struct clf_census *census,
                                 const struct clf_census_task *task);
void clf__census_find_holders(struct clf_census *census);

/* `confirm` checks a cycle against a process that is still running. It is NULL if the process was
 * stopped while it was read. */
void clf__census_find_cycles(struct clf_census *census,
                             bool (*confirm)(const struct clf_census *census,
                                             const struct clf_census_cycle *cycle));

/* How long a parked fiber has waited, in nanoseconds; or -1. */
int64_t clf__census_waited(const struct clf_census *census, const struct clf_census_task *task);

/* How long ago a parked fiber's deadline passed, in nanoseconds; or 0. */
int64_t clf__census_overdue(const struct clf_census *census, const struct clf_census_task *task);

/* census_groups.c */

/* Groups the fibers, counts each worker's, and lists in `site_map` the code addresses that need
 * names. No task may be added afterwards. */
void clf__census_group(struct clf_census *census);

const struct clf_census_site *clf__census_site(const struct clf_census *census, uint64_t address);
const struct clf_code_name *clf__census_function(const struct clf_census *census,
                                                 const struct clf_census_task *fiber);
/* The program's outermost function on the stack of a fiber that the C++ header spawned, or NULL. */
const struct clf_code_name *clf__census_wrapped_function(const struct clf_census *census,
                                                         const struct clf_census_task *fiber);
const struct clf_code_name *clf__census_spawn_site(const struct clf_census *census,
                                                   const struct clf_census_task *fiber);

/* census_text.c */

void clf__census_write_text(const struct clf_census *census, FILE *stream);

#endif
