/* A migratable fiber sleeps or reads, while another holds its worker. */
#include "runtime/io/io.h"
#include "soak/scenes.h"

struct siege {
    struct ends ends;
    atomic_bool has_woken;
};

/* Not for good, or holders could take every worker. */
static void *hold_until_woken(void *arg)
{
    struct siege *siege = arg;
    bool was_waiting = !siege->has_woken;
    EQUAL(write(siege->ends.out, "x", 1), 1);
    for (clf_deadline until = clf_after(4 * CLF_MILLISECOND); !has_passed(until);) {
        if (siege->has_woken) {
            count(RELIEFS, was_waiting);
            break;
        }
    }
    return NULL;
}

static clf_fiber *spawn_until_accepted(clf_fn *fn, void *arg, clf_spawn_options options)
{
    clf_fiber *fiber;
    for (int error; (error = clf_spawn(&fiber, fn, arg, &options));)
        REQUIRE(was_refused(error));
    return fiber;
}

static void *wait_behind_holder(void *seed)
{
    struct siege siege = {.ends = open_ends(random_below(seed, 2) ? UNIX : PIPE)};
    clf_spawn_options here = {.flags = CLF_SPAWN_ON_WORKER, .worker = (uint32_t)clf_worker_index()};
    clf_fiber *holder = spawn_until_accepted(hold_until_woken, &siege, here);
    if (random_below(seed, 2)) {
        pause_up_to(2000, seed);
    } else {
        for (ssize_t got; (got = clf_read(siege.ends.in, &(char){0}, 1, any_deadline(seed))) != 1;)
            REQUIRE(must_retry(got));
    }
    siege.has_woken = true;
    EQUAL(clf_join(holder, NULL, CLF_FOREVER), 0);
    close_ends(siege.ends);
    return NULL;
}

void wait_on_a_held_worker(uint64_t *seed)
{
    clf_spawn_options options = {.flags = CLF_SPAWN_MIGRATABLE,
                                 .priority = (int)random_below(seed, 3)};
    EQUAL(clf_join(spawn_until_accepted(wait_behind_holder, seed, options), NULL, CLF_FOREVER), 0);
}
