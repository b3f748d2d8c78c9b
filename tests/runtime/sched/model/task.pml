/* task.h and wait.c, for the one fiber that waits. */

#define WAITER 0

bool armed, cancelled, migratable;
bit handoff; /* only its parity matters */
byte home, claims;

/* Sets `won`. A cancel is a claim that also marks the task. */
inline task_claim(cancels)
{
    if
    :: fault == CLAIM_NOT_ATOMIC && armed -> atomic { armed = false; won = true; claims++ }
    :: atomic {
            fault != CLAIM_NOT_ATOMIC || !armed;
            won = armed;
            claims = claims + won;
            armed = false;
            cancelled = cancelled || cancels
        }
    fi;
    assert(claims <= 1) /* a wait ends twice */
}

/* Sets `won`. */
inline second_to_arrive()
{
    atomic { won = handoff; handoff = !handoff }
}

inline wake_if_won()
{
    if
    :: atomic { won && migratable; won = false }
        if
        :: fault == NO_HANDOFF -> won = true
        :: else -> second_to_arrive()
        fi;
        if
        :: atomic { won; won = false; target = (me == OUTSIDE -> home : me) }
            worker_offer(target, WAITER)
        :: else
        fi
    :: atomic { won && !migratable && home == me; won = false; ENQUEUE(ready[me], WAITER) }
    :: atomic { won && !migratable && home != me; won = false }
        target = (fault == PINNED_WOKEN_ELSEWHERE && me != OUTSIDE -> me : home);
        worker_send(target, WAITER)
    :: else
    fi;
    target = 0
}

inline claim_and_wake(cancels)
{
    task_claim(cancels);
    wake_if_won()
}
