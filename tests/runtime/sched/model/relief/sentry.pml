/* relief.c, clf__deal, and the sentry's part of idle.c. The names are those of the C. Nothing is
 * stealable here, and no busy worker polls, so only a sentry can save the victim. */

#define WORKERS 3
#define AWAKE 0
#define ASLEEP 1
#define WOKEN_TO_SEARCH 2

byte sleep[WORKERS], assigned[WORKERS];
short sleepers, searchers;
bool is_busy[WORKERS], has_holder[WORKERS], has_had_wards, has_sentry;
bool is_parked; /* the victim is a ward of worker 0 */
bool is_dealt;  /* it is in worker 1's queue */

#define IS_DEALING (scene == DEAL || scene == DEAL_TO_HELD)
#define HOME (IS_DEALING -> 1 : 0)
#define HAS_WORK (has_victim || has_holder[me] || (me == 1 && is_dealt))

/* The futex is left out: a sleeper goes on as soon as its state changes. */
inline worker_wake(w)
{
    if
    :: atomic { sleep[w] == ASLEEP; sleep[w] = AWAKE } sleepers--
    :: else
    fi
}

inline wake_a_searcher(nearest)
{
    if
    :: sleepers > 0 && searchers <= 0 ->
        do
        :: atomic {
                i < WORKERS && sleep[(nearest + i) % WORKERS] == ASLEEP;
                sleep[(nearest + i) % WORKERS] = WOKEN_TO_SEARCH;
                i = 0
            }
            atomic { sleepers--; searchers++ }
            break
        :: atomic { i < WORKERS && sleep[(nearest + i) % WORKERS] != ASLEEP; i++ }
        :: atomic { i == WORKERS; i = 0; break }
        od
    :: else
    fi
}

inline announce_ward(w)
{
    has_had_wards = true;
    if
    :: !has_sentry && fault != WARD_NOT_ANNOUNCED -> wake_a_searcher(w)
    :: else
    fi
}

/* Sets `is_needed`. A sentry may linger without need, for any time. */
inline needs_sentry()
{
    if
    :: has_had_wards ->
        if
        :: is_busy[HOME] -> is_needed = is_parked || is_dealt
        :: !is_busy[HOME]
        :: is_needed = true
        fi
    :: else
    fi
}

/* A busy worker may not count as held yet. */
inline relieve_others()
{
    if
    :: atomic { me != 0 && is_busy[0] && is_parked; is_parked = false; has_victim = true }
    :: me != 1 && is_busy[1] && is_dealt && !HAS_WORK ->
        atomic { has_victim = is_dealt || fault == RESCUE_WITHOUT_LOCK; is_dealt = false }
        if
        :: atomic { has_victim && fault != RESCUE_KEEPS_COUNT; assigned[1] = 0; assigned[me] = 1 }
        :: else
        fi
    :: true
    fi
}

inline stop_searching()
{
    atomic { searchers = searchers - searching; searching = false }
}

inline become_busy()
{
    stop_searching();
    if
    :: fault == NO_BUSY_FENCE -> needs_sentry(); is_busy[me] = true
    :: else -> is_busy[me] = true; needs_sentry()
    fi;
    if
    :: atomic { is_needed && !has_sentry && fault != DUTY_NOT_PASSED_ON; is_needed = false }
        wake_a_searcher(me)
    :: else -> is_needed = false
    fi
}

/* Only a sentry's sleep times out. */
inline sleep_until()
{
    if
    :: fault == NO_SLEEPER_FENCE -> needs_sentry()
    :: else
    fi;
    stop_searching();
    atomic { sleep[me] = ASLEEP; was_sentry = false }
    sleepers++;
    if
    :: !HAS_WORK ->
        if
        :: fault != NO_SLEEPER_FENCE -> needs_sentry()
        :: else
        fi;
        atomic {
            was_sentry = is_needed && !has_sentry;
            has_sentry = has_sentry || is_needed;
            is_needed = false
        }
        if
        :: was_sentry -> has_sentry = fault == SENTRY_STAYS_MARKED
        :: !was_sentry && (sleep[me] != ASLEEP || has_run)
        fi
    :: else -> is_needed = false
    fi;
    if
    :: atomic { sleep[me] == ASLEEP; sleep[me] = AWAKE } sleepers--
    :: atomic { sleep[me] != ASLEEP; searching = sleep[me] == WOKEN_TO_SEARCH; sleep[me] = AWAKE }
    fi
}

inline worker_idle()
{
    is_busy[me] = false;
    do
    :: atomic { has_run; goto stopped }
    :: else ->
        relieve_others();
        atomic {
            if
            :: !was_sentry && !searching && searchers <= 0 -> searchers++; searching = true
            :: else
            fi
        }
        if
        :: atomic { HAS_WORK; was_sentry = false } become_busy(); break
        :: else -> sleep_until()
        fi
    od
}

/* The first turn of worker 0. */
inline make_ward()
{
    if
    :: IS_DEALING ->
        atomic { assigned[1] = 1; is_dealt = true }
        if
        :: fault != DEALER_DOES_NOT_WAKE -> worker_wake(1)
        :: else
        fi;
        announce_ward(1)
    :: !IS_DEALING && fault == NO_ANNOUNCER_FENCE -> announce_ward(0); is_parked = true
    :: else -> is_parked = true; announce_ward(0)
    fi
}

proctype worker(byte me)
{
    byte i;
    bool searching, was_sentry, is_needed;
    bool has_victim; /* rescued, and so at the head of its queue */
    if
    :: me == 0 -> make_ward(); scene == HELD_LATER || has_run
    :: me == 1 && scene == DEAL_TO_HELD -> /* elsewhere it has no ward yet, or runs it at once */
        if
        :: fault == START_NOT_ANNOUNCED -> is_busy[me] = true
        :: else -> become_busy()
        fi
    :: else
    fi;
    do
    :: atomic {
            has_victim;
            assert(!has_run);
            assert(assigned[me] == IS_DEALING);
            has_run = true;
            break
        }
    :: atomic { !has_victim && me == 1 && is_dealt; is_dealt = false; has_victim = true }
    :: !has_victim && has_holder[me] -> has_run; break
    :: else -> worker_idle()
    od;
stopped:
    skip
}

#define HOLDERS_WORKER (scene == HELD_LATER -> 0 : 1)

proctype sender()
{
    if
    :: scene != WARD && scene != DEAL ->
        has_holder[HOLDERS_WORKER] = true;
        worker_wake(HOLDERS_WORKER)
    :: else
    fi
}
