/* errand.c, and the bell in idle.c. Every access is sequentially consistent, so each is one step.
 *
 * ALERT: worker 0 runs the errand, sets a time for the next, and gets stuck. Worker 1 must then run
 * it, and so must not sleep without that time.
 * KNOCK: another process rings, and knocks on worker 1, for which a fiber may come at any moment.
 * The errand must run, the fiber too, and the stop must never hit that fiber.
 *
 * A thread that is left blocked is an invalid end state. */

mtype:scenes = { ALERT, KNOCK };
mtype:faults = { SOUND, ALERT_WITHOUT_BELL, BELL_BEFORE_DUE, BELL_OUTSIDE_FUTEX, NOT_HELD,
                 HELD_AFTER_LOOK };

local mtype:scenes scene;
local mtype:faults fault;
bool is_named;

bool due, rung, held, has_answered;
bool asleep, bell, in_futex, is_stopped;
bool has_work, in_fiber, has_run;

/* The futex's word is both `asleep` and `bell`. */
#define WORD_IS_ASLEEP (asleep && (!bell || fault == BELL_OUTSIDE_FUTEX))
#define STEP(what) atomic { !is_stopped; what }
#define IS_DONE (has_answered && (scene == ALERT || has_run))

inline worker_wake()
{
    if
    :: atomic { asleep; asleep = false } in_futex = false
    :: else
    fi
}

proctype worker()
{
    bool until, sees;
    do
    :: STEP(sees = held);
        if
        :: sees -> !held
        :: else
        fi;
        STEP(bell = false);
        STEP(has_answered = has_answered || rung || until; rung = false);
        STEP(sees = has_work);
        if
        :: sees ->
            STEP(in_fiber = true; has_work = false);
            STEP(in_fiber = false; has_run = true)
        :: !sees && IS_DONE -> break
        :: else ->
            STEP(until = due);
            STEP(asleep = true);
            STEP(sees = has_work);
            do
            :: STEP(sees = sees || !asleep || bell && fault != BELL_OUTSIDE_FUTEX);
                if
                :: sees -> break
                :: else -> STEP(in_futex = WORD_IS_ASLEEP)
                fi;
                if
                :: !in_futex
                :: atomic { until; in_futex = false } break
                fi
            od;
            STEP(asleep = false)
        fi
    od
}

proctype alerter()
{
    due = fault != BELL_BEFORE_DUE;
    bell = fault != ALERT_WITHOUT_BELL;
    worker_wake();
    due = true
}

proctype producer()
{
    has_work = true;
    worker_wake()
}

/* It knocks again for as long as there is no answer and the worker is in the kernel. The first
 * knock may come at any time. A wait on a futex is restarted after the stop. */
proctype command()
{
    bool sees, has_knocked;
    rung = true;
    do
    :: has_answered -> break
    :: !has_answered && (!has_knocked || in_futex && !bell) ->
        has_knocked = true;
        held = fault != NOT_HELD && fault != HELD_AFTER_LOOK;
        sees = asleep;
        held = fault != NOT_HELD;
        if
        :: sees ->
            atomic { is_stopped = true; assert(!in_fiber) }
            bell = true;
            held = false;
            atomic { is_stopped = false; in_futex = in_futex && WORD_IS_ASLEEP }
        :: else -> held = false
        fi
    od
}

#define READ(variable, name) \
    c_code { now.is_named = !strcmp(getenv(#variable), #name); }; \
    variable = (is_named -> name : variable);

init
{
    atomic {
        READ(scene, ALERT) READ(scene, KNOCK)
        READ(fault, SOUND) READ(fault, ALERT_WITHOUT_BELL) READ(fault, BELL_BEFORE_DUE)
        READ(fault, BELL_OUTSIDE_FUTEX) READ(fault, NOT_HELD) READ(fault, HELD_AFTER_LOOK)
        assert(scene && fault);
        run worker();
        if
        :: scene == ALERT -> run alerter()
        :: else -> run producer(); run command()
        fi
    }
}
