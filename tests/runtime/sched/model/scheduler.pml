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
    THREE,      /* on three workers, clf_run's fiber spawns two, and it ends as all meet */
    PASS,       /* a fiber parks and another yields, on one worker; a third wakes the first */
    PASS_MIGRATABLE,
    TIMED,      /* a fiber waits twice, with any deadlines, and a fiber may wake it once */
    TIMED_MIGRATABLE,
    SWEPT       /* a migratable fiber waits twice, and a worker shrinks its stack at any time */
};
mtype:faults = {
    SOUND, NO_SECOND_LOOK, NO_PRODUCER_FENCE, NO_WORKER_FENCE, SEARCH_NOT_PASSED_ON,
    SENDER_DOES_NOT_WAKE, LOOT_DROPPED, FINISH_BEFORE_FENCE, SPAWNS_COUNTED_FIRST,
    CLAIM_NOT_ATOMIC, NO_HANDOFF, STOLEN_FIBER_WAITS,
    MIGRATABLE_PASSES, PASS_TO_SELF, FINISHES_THE_RESUMED, PINNED_WOKEN_ELSEWHERE,
    TIMER_NOT_DISABLED, POSTPONES_BACKWARDS, POSTPONES_OUTSIDE_WHEEL, WHEEL_IGNORES_DUE,
    MIGRATABLE_KEEPS_TIMER, ENDS_WITH_TIMER,
    SWEEP_WITHOUT_HOLD, SWEEP_KEEPS_HOLD, SWEEP_LOOKS_ONCE
};

#define IS_PASSING (scene == PASS || scene == PASS_MIGRATABLE)
#define IS_TIMED (scene == TIMED || scene == TIMED_MIGRATABLE)
#define WAITS_ONCE (scene == PINNED || scene == MIGRATABLE || IS_PASSING)
/* To stay small, these scenes have no search and no store buffer, and try to finish only once
 * every fiber has ended. */
#define WAITS_TWICE (IS_TIMED || scene == SWEPT)
#define IN_MY_WHEEL (tick && wheel == me)
#define MAX(a, b) (a > b -> a : b)

/* Constant once the threads run, which `local` lets spin rely on. */
local mtype:scenes scene;
local mtype:faults fault;
local byte workers;
byte alive, on_stack, resumed; /* sets of fibers */
byte met, waits;
bool is_named;

#include "memory.pml"
#include "runq.pml"
#include "idle.pml"
#include "task.pml"
#include "timers.pml"
#include "sweep.pml"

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

/* A turn of the waiter: it ends any wait that it was in, and may begin another. */
inline wait_again()
{
    if
    :: resumed & BIT(WAITER) ->
        atomic {
            assert(claims == 1); /* it runs unwoken */
            assert(!timed_out || deadline && deadline <= clock) /* it times out early */
        }
        if
        :: IS_TIMED -> end_timer()
        :: else
        fi
    :: else
    fi;
    if
    :: atomic {
            waits < 1 + WAITS_TWICE;
            if
            :: scene == TIMED || IS_TIMED && waits == 0 -> deadline = 1
            :: scene == TIMED || IS_TIMED && waits == 1 -> deadline = 2
            :: !IS_TIMED || scene == TIMED && waits == 1 -> deadline = 0
            fi;
            waits++;
            claims = 0;
            timed_out = false;
            armed = !cancelled;
            how = armed * PARKS
        }
        if
        :: deadline -> set_timer()
        :: scene == PASS -> claim_and_wake(false) /* as when its own thread completes its I/O */
        :: !deadline
        fi
    :: else
    fi
}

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
    :: (WAITS_ONCE || WAITS_TWICE) && fiber == WAITER -> wait_again()
    :: (WAITS_ONCE || WAITS_TWICE) && fiber == 1 ->
        waits > 0;
        claim_and_wake(false)
    :: IS_PASSING && fiber == 2 && !(resumed & BIT(2)) -> how = YIELDS
    :: else
    fi
}

#define IS_MIGRATABLE(f) (migratable && f == 0)

inline enter_stack()
{
    assert((alive & ~on_stack) & BIT(fiber)); /* it runs twice */
    assert(!is_shrinking || fiber != WAITER);
    on_stack = on_stack | BIT(fiber);
    home = (fiber == WAITER && (WAITS_ONCE || WAITS_TWICE) -> me : home)
}

inline leave_stack(f)
{
    on_stack = on_stack & ~BIT(f);
    resumed = resumed | (how > 0) << f
}

#define SUCCESSORS (ready[me] & ~(fault == PASS_TO_SELF -> 0 : BIT(fiber)))

/* turn.h: runs turns until one ends in the loop, as any may. A fiber that switches directly does
 * the bookkeeping first, and so is queued, or may be woken, while it is still on its stack. */
inline run_turns()
{
    do
    :: run_turn();
        if
        :: atomic {
                how != ENDS && !urgent && SUCCESSORS &&
                (!IS_MIGRATABLE(fiber) || fault == MIGRATABLE_PASSES);
                other = fiber;
                k = SUCCESSORS;
                CHOOSE(k);
                k = 0;
                ready[me] = ready[me] & ~BIT(fiber);
                queued = queued & ~BIT(fiber);
                if
                :: how == YIELDS -> ENQUEUE(ready[me], other)
                :: else
                fi
            }
            atomic { enter_stack(); leave_stack(other); other = 0; how = ENDS }
        :: atomic { leave_stack(fiber); break }
        fi
    od
}

inline finish_turn()
{
    if
    :: atomic {
            how == ENDS;
            assert(alive & BIT(fiber));
            alive = alive & ~BIT(fiber);
            STORE(ended[me], ended[me].latest + 1);
            tick = (fiber == WAITER && fault != ENDS_WITH_TIMER -> 0 : tick)
        }
    :: how == YIELDS && IS_MIGRATABLE(fiber) -> won = true
    :: atomic { how == YIELDS && !IS_MIGRATABLE(fiber); ENQUEUE(ready[me], fiber) }
    :: how == PARKS && migratable && fault != NO_HANDOFF -> second_to_arrive()
    :: else
    fi;
    if
    :: atomic { won; won = false } worker_offer(me, fiber)
    :: else
    fi
}

/* poll_while_busy, which may or may not be due. An idle worker sweeps in the same way. */
inline poll()
{
    if
    :: atomic { IS_TIMED; clock = (clock < 2 && IN_MY_WHEEL -> clock + 1 : clock) } fire_timers()
    :: atomic { scene == SWEPT && waits > 0 && home == me && !has_swept; has_swept = true }
        sweep_fiber()
    :: true
    fi
}

proctype worker(byte me)
{
    LOCALS;
    byte fiber = NONE, first, urgent, loot, how, until;
    bool searching;
    do
    :: runq_pop();
        if
        :: fiber == NONE -> worker_idle()
        :: else ->
            atomic { enter_stack(); first = (fault == FINISHES_THE_RESUMED -> fiber : 0) }
            run_turns();
            fiber = (fault == FINISHES_THE_RESUMED -> first : fiber);
            finish_turn();
            atomic { fiber = NONE; first = 0; how = ENDS }
            poll()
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
    :: scene == TIMED || scene == SWEPT ->
        waits == 2;
        if
        :: !deadline -> claim_and_wake(true)
        :: else
        fi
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
        READ(scene, MIGRATABLE) READ(scene, YIELD) READ(scene, THREE) READ(scene, PASS)
        READ(scene, PASS_MIGRATABLE) READ(scene, TIMED) READ(scene, TIMED_MIGRATABLE)
        READ(scene, SWEPT)
        READ(fault, SOUND) READ(fault, NO_SECOND_LOOK) READ(fault, NO_PRODUCER_FENCE)
        READ(fault, NO_WORKER_FENCE) READ(fault, SEARCH_NOT_PASSED_ON)
        READ(fault, SENDER_DOES_NOT_WAKE) READ(fault, LOOT_DROPPED)
        READ(fault, FINISH_BEFORE_FENCE) READ(fault, SPAWNS_COUNTED_FIRST)
        READ(fault, CLAIM_NOT_ATOMIC) READ(fault, NO_HANDOFF) READ(fault, STOLEN_FIBER_WAITS)
        READ(fault, MIGRATABLE_PASSES) READ(fault, PASS_TO_SELF) READ(fault, FINISHES_THE_RESUMED)
        READ(fault, PINNED_WOKEN_ELSEWHERE) READ(fault, TIMER_NOT_DISABLED)
        READ(fault, POSTPONES_BACKWARDS) READ(fault, POSTPONES_OUTSIDE_WHEEL)
        READ(fault, WHEEL_IGNORES_DUE) READ(fault, MIGRATABLE_KEEPS_TIMER)
        READ(fault, ENDS_WITH_TIMER) READ(fault, SWEEP_WITHOUT_HOLD) READ(fault, SWEEP_KEEPS_HOLD)
        READ(fault, SWEEP_LOOKS_ONCE)
        assert(scene && fault);
        workers = (scene == THREE -> 3 : 2);
        migratable = (scene == MIGRATABLE || scene == YIELD || scene == PASS_MIGRATABLE ||
                      scene == TIMED_MIGRATABLE || scene == SWEPT);
        if
        :: scene != VISIT -> draining = true; PLACE(0, 0)
        :: else
        fi;
        if
        :: WAITS_ONCE || WAITS_TWICE -> PLACE(1, 1)
        :: else
        fi;
        if
        :: IS_PASSING -> PLACE(0, 2)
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
