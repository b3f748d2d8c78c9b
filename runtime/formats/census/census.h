/* What a dump knows of a process's fibers. clf_dump and `clearfiber dump` are both built with this
 * code, so it learns of the process only through `read` and the layout, and trusts neither.
 *
 * Its user reads the layout and the workers, adds the fibers and their stacks, finds the holders
 * and the cycles, groups, names the sites, and writes. A failed allocation sets `lacks_memory`,
 * after which the census must not be written. */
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

enum clf_holder_kind {
    CLF_HOLDER_NONE,
    CLF_HOLDER_TASK, /* one of the census */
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
    enum clf_fiber_state state;
    uint8_t reason;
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
    uint64_t running_at; /* where its thread keeps that */
    uint32_t tid;
};

/* Following `holder` from `first` leads back there in `length` steps. */
struct clf_census_cycle {
    uint32_t first, length;
    uint32_t threads; /* whose deadlines cannot be seen */
    bool has_deadline;
};

struct clf_census_group {
    struct clf_census_task **members; /* by id */
    size_t count;
    bool has_cycle;
};

/* One function at an address. Each string may be NULL. */
struct clf_code_name {
    const char *function, *file, *object;
    uint64_t offset; /* in the object */
    uint32_t line;
};

/* All but the last are inlined, each into the next. There is at least one. */
struct clf_census_site {
    struct clf_code_name *names; /* freed with the census */
    uint32_t count;
};

struct clf_census {
    /* Returns how many bytes could be read, from the first. */
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
    uint64_t layout[CLF_LAYOUT_COUNT];
    uint32_t forks;
    char reasons[CLF_CENSUS_REASONS][32];

    int64_t now;    /* by the process's monotonic clock */
    bool knows_now; /* if not, `now` is the latest time that the process noted */
    bool lacks_memory;
    const char *damage; /* the first sign that the census is incomplete, or NULL */

    struct clf_census_worker *workers;
    size_t worker_count;
    struct clf_address_map running;  /* the fibers that workers run... */
    uint32_t *running_tids;          /* ...and where */
    struct clf_address_map task_map; /* numbers `tasks` */
    struct clf_census_task *tasks;
    struct clf_address_map mark_map; /* numbers them too, by clf__reader_mark, if any needs it */
    struct clf_address_map label_map;
    char **labels;
    uint64_t *frames; /* each inside its instruction: a return address minus one */
    size_t frame_count;
    struct clf_census_cycle *cycles;
    size_t cycle_count;

    struct clf_census_task **fibers; /* group by group */
    size_t fiber_count;
    struct clf_census_group *groups;
    size_t group_count;
    struct clf_address_map site_map; /* numbers `sites` */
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

/* Reads a little-endian number of `size` bytes, or gives 0 and false. */
bool clf__census_read_number(const struct clf_census *census, uint64_t address, size_t size,
                             uint64_t *value);

/* Both return false for a record that is free, has ended, or was left behind by a fork. The second
 * reads the record first, and also takes a plain thread's task. */
bool clf__census_decode(const struct clf_census *census, uint64_t address, const void *record,
                        struct clf_census_task *task);
bool clf__census_read_task(const struct clf_census *census, uint64_t address,
                           struct clf_census_task *task);

/* Returns the task's index, or CLF_NO_INDEX. One that is there already stays as it is. */
uint32_t clf__census_add(struct clf_census *census, const struct clf_census_task *task);

void clf__census_set_stack(struct clf_census *census, struct clf_census_task *task,
                           const uint64_t *frames, size_t depth, bool is_whole);

void clf__census_note_damage(struct clf_census *census, const char *damage);

/* Makes room for element `count` of an array that only this has grown. `array` points to its
 * pointer. */
bool clf__census_grow(struct clf_census *census, void *array, size_t count, size_t size);

void clf__census_deinit(struct clf_census *census);

/* census_waits.c */

/* The task that `task` waits for, as memory has it now; or 0. */
uint64_t clf__census_read_holder(const struct clf_census *census,
                                 const struct clf_census_task *task);
void clf__census_find_holders(struct clf_census *census);

/* `confirm` is NULL if the process stood still while it was read. */
void clf__census_find_cycles(struct clf_census *census,
                             bool (*confirm)(const struct clf_census *census,
                                             const struct clf_census_cycle *cycle));

/* How long a parked fiber has waited, in nanoseconds; or -1. */
int64_t clf__census_waited(const struct clf_census *census, const struct clf_census_task *task);

/* How long ago a parked fiber's deadline passed, in nanoseconds; or 0. */
int64_t clf__census_overdue(const struct clf_census *census, const struct clf_census_task *task);

/* census_groups.c */

/* Also lists the sites that are to be named. No task may be added afterwards. */
void clf__census_group(struct clf_census *census);

const struct clf_census_site *clf__census_site(const struct clf_census *census, uint64_t address);
const struct clf_code_name *clf__census_function(const struct clf_census *census,
                                                 const struct clf_census_task *fiber);
const struct clf_code_name *clf__census_spawn_site(const struct clf_census *census,
                                                   const struct clf_census_task *fiber);

/* census_text.c */

void clf__census_write_text(const struct clf_census *census, FILE *stream);

#endif
