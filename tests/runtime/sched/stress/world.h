/* One of every object, random steps on them, and an audit of what the steps must conserve. */
#ifndef CLF_TEST_STRESS_WORLD_H
#define CLF_TEST_STRESS_WORLD_H

#include "runtime/sched/stress/stress.h"

/* A fiber or a thread. */
struct actor {
    struct world *world;
    uint64_t seed;
    bool is_doomed; /* a cancel is sure to come, so it may wait for what never does */
    bool may_move;  /* by clf_move_to and clf_rebalance */
    unsigned moves;
};

struct world *world_create(unsigned most_steps);
void world_step(struct actor *actor);

/* Every actor has ended. */
void world_audit_and_destroy(struct world *world);

/* A deadline that has passed, or soon will. */
clf_deadline actor_soon(struct actor *actor);

#endif
