/* Places: the stacks that events refer to. Each is stored once for the process, and has a number.
 *
 * A worker takes a stack at the end of every turn, so that must be quick. It unwinds by CFI, since
 * frame pointers would invent frames in a program that lacks them, and keeps the rule for each
 * return address, and the number for each stack, in tables of its own. */
#ifndef CLF_OBSERVE_TRACE_PLACES_H
#define CLF_OBSERVE_TRACE_PLACES_H

#include "coro/coro.h"
#include "formats/flight/state.h"

enum {
    CLF_STEP_BITS = 12,
    CLF_KNOWN_PLACE_BITS = 12,
};

/* One thread's tables. Zeroed, they are empty. Each is emptied when it is half full. */
struct clf_place_cache {
    unsigned step_count, known_count;
    /* How far below a plain fiber's coroutine clf_fiber_main has its stack pointer, or 0 until that
     * has been seen. A walk ends there, since the frames beyond say nothing and are seldom cached.
     */
    size_t entry_depth;
    /* How to get from the frame at a return address to its caller's. */
    struct clf_step {
        uint64_t pc : 56, kind : 8;
        int32_t cfa;                /* its offset from a register */
        int16_t saved_pc, saved_fp; /* words from the CFA; the latter is 0 if fp is unchanged */
    } steps[1 << CLF_STEP_BITS];
    uint64_t known[1 << CLF_KNOWN_PLACE_BITS]; /* a stack's hash, with its number in the low bits */
};

/* Makes the process's table if there is none. Returns 0 or -ENOMEM. */
int clf__places_set_up(struct clf_flight_state *state);
void clf__places_reset_in_child(void);

/* Each of these returns 0 if the stack is new, and the process's table is full. */

/* `frames` are return addresses. Only the first CLF_FLIGHT_DEPTH count. */
uint16_t clf__place_of_frames(struct clf_place_cache *cache, const uintptr_t *frames, size_t depth);

/* Of a fiber's coroutine, which is suspended and cannot be resumed meanwhile. */
uint16_t clf__place_of_suspended(struct clf_place_cache *cache, const clf_coro *coro);

#endif
