/* The scheduler's protocols, for spin: worker.c's loop here, and the rest in the included files.
 *
 * A fiber that is queued or run twice fails an assertion. Threads end only once every fiber
 * has run, so a lost fiber or wake-up leaves a thread blocked, which spin calls an invalid end
 * state. So does a worker that sleeps past stealable work, since fibers that *meet* hold their
 * workers until all of them run at once.
 *
 * The scene and the planted fault come from the environment, so that one verifier serves all. */

#define WORKERS_MAX 3
#define OUTSIDE WORKERS_MAX /* a plain thread's `me` */
#define NONE 255

mtype:scenes = {
    SPAWN,      /* clf_run's fiber spawns three, and holds its worker until they have ended */
    CHAIN,      /* each of three fibers spawns the next on the other worker, and ends */
    VISIT,      /* a plain thread spawns two that meet, and stops the runtime */
    PINNED,     /* a fiber parks; a fiber wakes it, while a plain thread cancels it */
    MIGRATABLE, /* the same, and it may migrate */
    YIELD,      /* a migratable fiber yields, and meets one that is pinned to its worker */
    THREE       /* on three workers, clf_run's fiber spawns two, and it ends as all meet */
};
mtype:faults = {
    SOUND, NO_SECOND_LOOK, NO_PRODUCER_FENCE, NO_WORKER_FENCE, SEARCH_NOT_PASSED_ON,
    SENDER_DOES_NOT_WAKE, LOOT_DROPPED, FINISH_BEFORE_FENCE, SPAWNS_COUNTED_FIRST,
    CLAIM_NOT_ATOMIC, NO_HANDOFF, STOLEN_FIBER_WAITS
};

/* Constant once the threads run, which `local` lets spin rely on. */
local mtype:scenes scene;
local mtype:faults fault;
local byte workers;
byte alive, on_stack, resumed; /* sets of fibers */
byte met;
bool has_waited, is_named;

#include "memory.pml"
#include "runq.pml"
#include "idle.pml"
#include "task.pml"

/* The inlines' variables. Each is zeroed after use, or it would multiply the states. */
#define LOCALS byte i, k, other, ends, target; bool found, won, was_empty

#define COUNT_SPAWN(f) spawned++; alive = alive | BIT(f)
#define PLACE(w, f) COUNT_SPAWN(f); ENQUEUE(inbox[w], f)

inline meet(count)
{
    met++;
    met == count
}

#define ENDS 0
#define PARKS 1
#define YIELDS 2

/* What the fibers do. Sets `how`. */
inline run_turn()
{
    if
    :: (scene == SPAWN || scene == THREE) && fiber == 0 ->
        do
        :: atomic { target < (scene == SPAWN -> 3 : 2); target++; COUNT_SPAWN(target) }
            worker_offer(me, target)
        :: else -> target = 0; break
        od;
        if
        :: scene == SPAWN -> alive == BIT(0)
        :: else -> meet(3); goto stopped
        fi
    :: scene == THREE && fiber != 0 -> meet(3); goto stopped
    :: scene == VISIT -> meet(2)
    :: scene == CHAIN && fiber < 2 ->
        atomic { COUNT_SPAWN(fiber + 1) }
        worker_send(1 - me, fiber + 1)
    :: scene == YIELD && fiber == 0 && !(resumed & 1) ->
        atomic { COUNT_SPAWN(1); ENQUEUE(ready[me], 1); how = YIELDS }
    :: scene == YIELD && fiber == 0 && (resumed & 1) -> met++
    :: scene == YIELD && fiber == 1 -> met == 1
    :: (scene == PINNED || scene == MIGRATABLE) && fiber == WAITER ->
        atomic {
            if
            :: resumed & BIT(WAITER) -> assert(claims == 1) /* it runs unwoken */
            :: else -> home = me; has_waited = true; armed = !cancelled; how = armed * PARKS
            fi
        }
    :: (scene == PINNED || scene == MIGRATABLE) && fiber != WAITER ->
        has_waited;
        claim_and_wake(false)
    :: else
    fi
}

proctype worker(byte me)
{
    LOCALS;
    byte fiber = NONE, urgent, loot, how;
    bool searching;
    do
    :: runq_pop();
        if
        :: fiber == NONE -> worker_idle()
        :: else ->
            atomic {
                assert((alive & ~on_stack) & BIT(fiber)); /* it runs twice */
                on_stack = on_stack | BIT(fiber)
            }
            run_turn();
            atomic { on_stack = on_stack & ~BIT(fiber); resumed = resumed | (how > 0) << fiber }
            if
            :: atomic {
                    how == ENDS;
                    alive = alive & ~BIT(fiber);
                    STORE(ended[me], ended[me].latest + 1)
                }
            :: how == YIELDS -> won = true
            :: how == PARKS && migratable && fault != NO_HANDOFF -> second_to_arrive()
            :: else
            fi;
            if
            :: atomic { won; won = false } worker_offer(me, fiber)
            :: else
            fi;
            atomic { fiber = NONE; how = ENDS }
        fi
    od;
stopped:
    assert(!queued)
}

proctype plain_thread()
{
    LOCALS;
    byte me = OUTSIDE;
    if
    :: scene == VISIT ->
        do
        :: atomic { target < 2; COUNT_SPAWN(target) } worker_offer(target, target); target++
        :: else -> target = 0; break
        od;
        draining = true;
        finish_if_empty()
    :: scene == PINNED || scene == MIGRATABLE -> claim_and_wake(true)
    :: else
    fi
}

#define READ(variable, name) \
    c_code { now.is_named = !strcmp(getenv(#variable), #name); }; \
    variable = (is_named -> name : variable);

init
{
    atomic {
        READ(scene, SPAWN) READ(scene, CHAIN) READ(scene, VISIT) READ(scene, PINNED)
        READ(scene, MIGRATABLE) READ(scene, YIELD) READ(scene, THREE)
        READ(fault, SOUND) READ(fault, NO_SECOND_LOOK) READ(fault, NO_PRODUCER_FENCE)
        READ(fault, NO_WORKER_FENCE) READ(fault, SEARCH_NOT_PASSED_ON)
        READ(fault, SENDER_DOES_NOT_WAKE) READ(fault, LOOT_DROPPED)
        READ(fault, FINISH_BEFORE_FENCE) READ(fault, SPAWNS_COUNTED_FIRST)
        READ(fault, CLAIM_NOT_ATOMIC) READ(fault, NO_HANDOFF) READ(fault, STOLEN_FIBER_WAITS)
        assert(scene && fault);
        workers = (scene == THREE -> 3 : 2);
        migratable = scene == MIGRATABLE;
        if
        :: scene != VISIT -> draining = true; PLACE(0, 0)
        :: else
        fi;
        if
        :: scene == PINNED || scene == MIGRATABLE -> PLACE(1, 1)
        :: else
        fi;
        run worker(0);
        run worker(1);
        if
        :: workers == 3 -> run worker(2)
        :: else
        fi;
        run plain_thread()
    }
}
