/* What the tests of capture and of the watchdog share. */
#ifndef CLF_TEST_STALLS_H
#define CLF_TEST_STALLS_H

#include "runtime/sched/fibers.h"

#include <unistd.h>

/* For a function that a stack must show by name, with a frame of its own. */
#ifdef __clang__
#define SHOWN __attribute__((noinline, disable_tail_calls))
#else
#define SHOWN __attribute__((noipa, optimize("no-optimize-sibling-calls", "no-omit-frame-pointer")))
#endif

#define AWAIT(condition) \
    while (!(condition)) \
    usleep(500)

enum {
    STALLS_KEPT = 8,
    THRESHOLD = 8 * CLF_MILLISECOND,
};

/* A loaded machine stalls any fiber, so only the reports that hold `wanted` are kept. */
struct stalls {
    const char *wanted;
    atomic_uint count;
    struct kept_stall {
        clf_stall stall; /* without what it points to */
        char label[CLF_LABEL_LENGTH_MAX + 1], text[8192];
    } kept[STALLS_KEPT];
};

void watch_for_stalls(struct stalls *stalls, const char *wanted);

/* Whether `words`, which end with NULL, appear in that order. If not, it shows the text. */
bool has_in_order(const char *text, const char *const *words);
#define HAS_IN_ORDER(text, ...) has_in_order(text, (const char *const[]){__VA_ARGS__, NULL})

int test_capture(void);
int test_dump(void);
int test_watchdog(void);
int test_scenarios(void);

#endif
