/* Makes up a flight, event by event, and analyses it. Times are in milliseconds. */
#ifndef CLF_TEST_STORY_H
#define CLF_TEST_STORY_H

#include "support/test.h"
#include "trace/trace.h"

enum {
    WORKERS = 3,
    FIBERS_MAX = 256,
    EPOCH = 1000000000, /* the time of the story's 0, in nanoseconds */
};

enum reason {
    SLEEP = 1,
    MUTEX,
    READ,
    RECEIVE,
    FUTURE,
    JOIN,
    BLOCKING,
    SEMAPHORE,
    REASONS
};

enum label {
    USER = 1,
    REPORT,
    JOB,
    PHASE,
    HOSTILE,
    LABELS
};

/* Each is a function of its name, in lower case, at the line of its number in app.c. */
enum place {
    SERVE = 1,
    HANDLE,
    TICK,
    POOL,
    READ_REQUEST,
    QUERY,
    UPDATE,
    FLUSH,
    PLACES
};

extern struct story {
    struct clf_flight flight;
    struct clf_trace trace;
    bool is_analysed;
    char *text;
    struct {
        uint32_t worker, entry, label;
        uint8_t reason, awaits;
    } fibers[FIBERS_MAX];
    struct clf_flight_event usage[WORKERS];
} story;

/* A cmocka fixture. */
int forget_story(void **state);

/* Says where a fiber runs, and its function. Without a spawn, it is older than the flight. */
void cast(uint64_t fiber, uint32_t worker, enum place entry);

/* The events may be told in any order of time. A result is valid until the next is told. */
struct clf_flight_event *tell(double time, enum clf_flight_kind kind, uint64_t fiber);
void spawn(double time, uint64_t fiber, uint64_t spawner);
void run(double time, uint64_t fiber);
void label(double time, uint64_t fiber, uint32_t label);
struct clf_flight_event *park(double time, uint64_t fiber, enum reason reason, enum place place);
void park_on(double time, uint64_t fiber, enum clf_flight_awaited descriptor, enum place place);
void wake_by(double time, uint64_t fiber, uint64_t waker);
void wake_due(double time, uint64_t fiber, enum clf_flight_waker waker, double due);

/* Adds to what a worker's thread has used. These must be told in order. */
void use(double time, uint32_t worker, double cpu, uint32_t blocks, uint32_t preemptions);

/* Analyses the story so far, with delays from 10 ms, and returns its text on one line. */
const char *analyse(double until);

/* Leaves the story, as a saved flight, for the fuzz target. `analyse` calls it. */
void leave_story_as_seed(void);

int64_t nanoseconds(double milliseconds);

#endif
