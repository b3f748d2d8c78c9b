/* sweep.c: shrinking the stack of the waiter, which is migratable, once. */

bool is_shrinking, has_swept;

inline sweep_fiber()
{
    /* hold_parked. The fiber's last turn was here when the caller looked. */
    atomic {
        found = handoff || fault == SWEEP_WITHOUT_HOLD;
        handoff = (fault == SWEEP_WITHOUT_HOLD -> handoff : 0)
    }
    if
    :: atomic { found; found = false }
        if
        :: home == me || fault == SWEEP_LOOKS_ONCE ->
            atomic { assert(!(on_stack & BIT(WAITER))); is_shrinking = true }
            is_shrinking = false
        :: else
        fi;
        if
        :: fault != SWEEP_WITHOUT_HOLD && fault != SWEEP_KEEPS_HOLD -> won = true; wake_if_won()
        :: else
        fi
    :: else
    fi
}
