/* timers.h and its use in wait.h, for the waiter's timer. Time is 0, 1 or 2, and 0 as a deadline
 * means none. */

byte clock, deadline;
byte tick, due, wheel; /* the timer's fields, and the worker in whose wheel it is */
bool wheel_lock, timed_out;

inline drop_timer()
{
    atomic { !wheel_lock; tick = 0; due = 0; wheel = 0 }
}

inline set_timer()
{
    if
    :: atomic {
            !migratable && (tick || fault == POSTPONES_OUTSIDE_WHEEL) &&
            (tick <= deadline || fault == POSTPONES_BACKWARDS);
            due = deadline
        }
    :: else -> atomic { !wheel_lock; tick = deadline; due = deadline; wheel = me }
    fi
}

/* After a wait. */
inline end_timer()
{
    if
    :: migratable && fault != MIGRATABLE_KEEPS_TIMER -> drop_timer()
    :: fault == TIMER_NOT_DISABLED
    :: else -> due = 0
    fi
}

#define IS_OVERDUE (armed && home == me && deadline && deadline <= clock)

inline fire_timers()
{
    if
    :: atomic {
            IN_MY_WHEEL && tick <= clock && !wheel_lock;
            assert(alive & BIT(WAITER)); /* the wheel holds a freed record */
            found = due && (due <= clock || fault == WHEEL_IGNORES_DUE);
            tick = (due && !found -> due : 0);
            wheel_lock = found;
            assert(found || !IS_OVERDUE)
        }
    :: atomic { !(IN_MY_WHEEL && tick <= clock); assert(!IS_OVERDUE) }
    fi;
    if
    :: atomic { found; found = false }
        task_claim(false);
        atomic { timed_out = timed_out || won; wheel_lock = false }
        wake_if_won()
    :: else
    fi
}
