/* What a flight recorder held at one moment, whether it was read from a process, a core or a saved
 * file. formats/flight/events.h defines the kinds of event.
 *
 * Every index in it is valid, and times never decrease. Beyond that a damaged input may say
 * anything, such as that a fiber parks twice. A sound one gives each fiber a stretch of
 *
 *     SPAWN  RUN  { YIELD RUN | PARK WAKE RUN }  END
 *
 * with LABEL, INPUT and STALL inside turns. Rings begin at different times, so events may be
 * missing from it before `whole_from`. */
#ifndef CLF_TRACE_FLIGHT_H
#define CLF_TRACE_FLIGHT_H

#include "base/error.h"
#include "formats/flight/events.h"
#include "symbols/finder.h"
#include "unwind/space.h"

#include <sys/types.h>

/* The events of one worker; or of all the threads that are no workers. A worker that slept all
 * along has an empty one, with no `tid`. */
struct clf_flight_ring {
    bool is_worker;
    uint32_t runtime, worker; /* runtimes are numbered from 0, in the order of their first events */
    uint32_t tid;             /* in the process's own PID namespace */
    uint64_t kept, overwritten;
    int64_t from; /* the time of its oldest event, or the flight's `until` if it has none */
};

struct clf_flight_frame {
    const char *function; /* or NULL */
    const char *file;     /* or NULL */
    const char *object;   /* or NULL */
    uint64_t offset;      /* in the object's file; without one, the address */
    uint32_t line;
    bool is_library; /* it is ours, or the C or C++ library's */
};

/* A stack, innermost first, with inline frames. Only its innermost part is kept. */
struct clf_flight_place {
    struct clf_flight_frame *frames;
    uint32_t depth;
    /* The first frame that is the program's; or `depth`. */
    uint32_t own;
};

struct clf_flight_event {
    int64_t time;   /* CLOCK_MONOTONIC, in nanoseconds */
    uint64_t fiber; /* its id; 0 for SLEEP, AWAKE, STEAL and USAGE */
    uint32_t ring;  /* of the thread on which it happened */
    uint32_t label; /* the fiber's, from then on; an index into `labels` */
    /* An index into `places`. PARK, YIELD: where the turn ended. STALL: where it was. SPAWN: the
     * call. RUN, END: the function that the fiber was spawned to run. Otherwise 0. */
    uint32_t place;
    uint8_t kind;   /* enum clf_flight_kind */
    uint8_t reason; /* PARK, WAKE: an index into `reasons`. Otherwise 0 */
    /* PARK: enum clf_flight_awaited. WAKE: enum clf_flight_waker. YIELD: enum clf_flight_yield.
     * STALL: enum clf_flight_activity. */
    uint8_t detail;
    uint8_t awaits; /* PARK, WAKE: enum clf_flight_awaited */
    union {
        uint64_t spawner; /* SPAWN: a fiber's id, or 0 for a plain thread */
        uint64_t awaited; /* PARK: see enum clf_flight_awaited */
        uint64_t waker;   /* WAKE: see enum clf_flight_waker */
        int64_t due;      /* WAKE: likewise; never after `time` */
        uint32_t other;   /* STEAL: the victim. YIELD: the destination. A worker's index */
        struct {          /* USAGE: the thread's totals. The two counts wrap */
            int64_t cpu;  /* nanoseconds */
            uint32_t blocks, preemptions; /* its voluntary and involuntary context switches */
        } usage;
    };
};

enum clf_flight_source {
    CLF_FLIGHT_FROM_PROCESS,
    CLF_FLIGHT_FROM_CORE,
    CLF_FLIGHT_FROM_FILE,
};

struct clf_flight {
    enum clf_flight_source source;
    uint32_t pid;
    const char *program; /* its path, or "" */
    /* When it was read or saved; for a core, its last event. A turn that has a RUN and no end was
     * still going on then. If it had lasted a millisecond, a live process and a saved file have
     * a STALL and a USAGE for it, and a core a STALL. */
    int64_t until;
    int64_t whole_from;   /* no ring lacks an event from this time on */
    int64_t wall_offset;  /* added to a time, it gives nanoseconds since 1970 */
    uint64_t overwritten; /* by all rings, since the recorder was turned on */

    struct clf_flight_event *events; /* of all rings, by time */
    size_t event_count;
    struct clf_flight_ring *rings;
    size_t ring_count;
    const char **labels; /* others' text; labels[0] is "", for none */
    size_t label_count;
    const char **reasons; /* as clf_wait_reason gives them; reasons[0] is "" */
    size_t reason_count;
    struct clf_flight_place *places; /* places[0] has no frames, for an unknown one */
    size_t place_count;

    struct clf_profile profile; /* owns the strings, and has the warnings to show */
    struct clf_search search;
};

/* Each of these fills `flight`, which must not move afterwards. Call deinit in any case. */

/* Reads a saved file or a core, whichever it is. `executable` is for a core, and may be NULL. */
bool clf_flight_read_file(struct clf_flight *flight, const char *path, const char *executable,
                          struct clf_search search, struct clf_error *error);

/* Reads a live process. If `duration` is 0 and the program has turned the recorder on, it takes
 * what the rings hold. Otherwise it watches for that many nanoseconds (if 0,
 * CLF_FLIGHT_DURATION_DEFAULT) or until SIGINT or SIGTERM, having turned the recorder on if need
 * be, and leaves it as it was. */
bool clf_flight_read_process(struct clf_flight *flight, pid_t pid, int64_t duration,
                             struct clf_search search, struct clf_error *error);

#define CLF_FLIGHT_DURATION_DEFAULT INT64_C(5000000000)

void clf_flight_deinit(struct clf_flight *flight);

#endif
