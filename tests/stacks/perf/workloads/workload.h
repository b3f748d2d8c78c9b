/* A workload is code to record, beside every call chain that it can be in.
 *
 * To add one, define it in a file here, then name it in workload.c and in
 * ../CMakeLists.txt. It is then recorded in every build and mode. */
#ifndef CLF_TEST_WORKLOAD_H
#define CLF_TEST_WORKLOAD_H

#include "../chain.h"
#include "budget.h"

#include <clearfiber.h>

/* The ends of chains, which chain.h explains. */
#define ON_MAIN "* main "
#define ON_CORO "clf_fiber_root clf_coro_start * "
#define SWITCHING " * clf_switch"

/* The whole chain of a coroutine that is about to start, or has returned. */
#define STARTING_OR_ENDING ON_CORO "clf_switch"

struct workload {
    const char *name;
    void (*run)(void); /* until the budget is spent */
    const struct chain *chains;
    unsigned min_switch_percent; /* of samples, taken inside a switch */
};

/* Exits if there is none. */
const struct workload *workload_named(const char *name);

/* clf_coro_create that exits on failure. */
clf_coro *workload_create(clf_coro_fn *fn, const clf_coro_options *options);

#endif
