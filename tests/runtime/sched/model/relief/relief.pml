/* The protocols by which a fiber gets away from a worker, for spin.
 *
 * A fiber that *holds* its worker does so until the scene's victim has run. So if nobody relieves
 * that worker, every thread ends up blocked, which spin calls an invalid end state. Steps are
 * sequentially consistent, and a missing fence is planted as the reordering that it would allow. */

mtype:scenes = {
    WARD,          /* the victim parks on worker 0, which is then held */
    SENTRY_LEAVES, /* the same, while worker 1, which may be the sentry, is sent a holder too */
    HELD_LATER,    /* the victim parks, and its worker may go idle before it is sent a holder */
    DEAL,          /* worker 0 deals the victim to worker 1, and is then held */
    DEAL_TO_HELD,  /* the same, while worker 1 is sent a holder */
    EPOCH,         /* the victim reads a socket, whose events only other workers take */
    MOVE           /* a stolen fiber moves back to its first worker, which is sweeping */
};
mtype:faults = {
    SOUND, WARD_NOT_ANNOUNCED, NO_ANNOUNCER_FENCE, NO_SLEEPER_FENCE, NO_BUSY_FENCE,
    SENTRY_STAYS_MARKED, DUTY_NOT_PASSED_ON, DEALER_DOES_NOT_WAKE, RESCUE_WITHOUT_LOCK,
    RESCUE_KEEPS_COUNT, EPOCH_NOT_CHECKED, EPOCH_CHECKED_EARLY, EPOCH_CHANGED_LATE,
    NOT_WATCHED_ANEW, PINNED_WITHOUT_RELEASE, HANDED_OVER_ON_STACK, SWEEP_READS_WORKER_FIRST,
    START_NOT_ANNOUNCED
};

/* Constant once the threads run, which `local` lets spin rely on. */
local mtype:scenes scene;
local mtype:faults fault;
bool has_run, is_named;

#include "sentry.pml"
#include "epoch.pml"
#include "move.pml"

#define READ(variable, name) \
    c_code { now.is_named = !strcmp(getenv(#variable), #name); }; \
    variable = (is_named -> name : variable);

init
{
    atomic {
        READ(scene, WARD) READ(scene, SENTRY_LEAVES) READ(scene, HELD_LATER) READ(scene, DEAL)
        READ(scene, DEAL_TO_HELD) READ(scene, EPOCH) READ(scene, MOVE)
        READ(fault, SOUND) READ(fault, WARD_NOT_ANNOUNCED) READ(fault, NO_ANNOUNCER_FENCE)
        READ(fault, NO_SLEEPER_FENCE) READ(fault, NO_BUSY_FENCE) READ(fault, SENTRY_STAYS_MARKED)
        READ(fault, DUTY_NOT_PASSED_ON) READ(fault, DEALER_DOES_NOT_WAKE)
        READ(fault, RESCUE_WITHOUT_LOCK) READ(fault, RESCUE_KEEPS_COUNT)
        READ(fault, EPOCH_NOT_CHECKED) READ(fault, EPOCH_CHECKED_EARLY)
        READ(fault, EPOCH_CHANGED_LATE) READ(fault, NOT_WATCHED_ANEW)
        READ(fault, PINNED_WITHOUT_RELEASE) READ(fault, HANDED_OVER_ON_STACK)
        READ(fault, SWEEP_READS_WORKER_FIRST) READ(fault, START_NOT_ANNOUNCED)
        assert(scene && fault);
        if
        :: scene == EPOCH -> run reader(); run reliever(); run reliever(); run peer()
        :: scene == MOVE -> run thief(); run sweeper()
        :: else ->
            is_busy[0] = true;
            run worker(0);
            run worker(1);
            if
            :: scene != HELD_LATER -> run worker(2) /* which there costs a million states */
            :: else
            fi;
            run sender()
        fi
    }
}
