/* idle.c, and the finish in runtime.c. The names are those of the C. */

#define AWAKE 0
#define ASLEEP 1
#define WOKEN_TO_SEARCH 2

byte sleep[WORKERS_MAX];
short sleepers, searchers;
byte spawned; /* each worker's count is published by the queueing that follows it */
bool draining, finished, running_lock;

/* Sets `won`. */
inline end_sleep(w, next)
{
    if
    :: atomic { sleep[w] == ASLEEP; sleep[w] = next } atomic { sleepers--; won = true }
    :: else
    fi
}

inline worker_wake(w)
{
    end_sleep(w, AWAKE);
    if
    :: atomic { won; futex_wake(w); won = false }
    :: else
    fi
}

inline worker_send(w, f)
{
    atomic { ENQUEUE(inbox[w], f) }
    if
    :: fault != SENDER_DOES_NOT_WAKE -> worker_wake(w)
    :: else
    fi
}

inline wake_a_searcher(nearest)
{
    if
    :: sleepers > 0 ->
        if
        :: searchers <= 0 ->
            do
            :: i < workers ->
                end_sleep((nearest + i) % workers, WOKEN_TO_SEARCH);
                if
                :: atomic { won; searchers++; won = false }
                    atomic { futex_wake((nearest + i) % workers); i = workers }
                :: else -> i++
                fi
            :: else -> i = 0; break
            od
        :: else
        fi
    :: else
    fi
}

inline worker_offer(w, f)
{
    atomic { was_empty = !offered[w]; ENQUEUE(offered[w], f); PUBLISH(w) }
    if
    :: was_empty && fault != NO_PRODUCER_FENCE -> was_empty = false; fence()
    :: else -> was_empty = false
    fi;
    wake_a_searcher(w)
}

/* Sets `found`, unless it is set. */
inline anything_is_stealable()
{
    do
    :: atomic {
            !found && i < workers;
            MAY_DRAIN(stealable[i]);
            found = SEEN(stealable[i]) > 0;
            i++
        }
    :: atomic { found || i == workers; i = 0; break }
    od
}

inline stop_searching()
{
    atomic { searchers = searchers - searching; searching = false }
}

inline hand_search_over()
{
    stop_searching();
    fence();
    anything_is_stealable();
    if
    :: atomic { found && fault != SEARCH_NOT_PASSED_ON; found = false } wake_a_searcher(me)
    :: else -> found = false
    fi
}

#define VICTIM ((me + 1 + (other + i) % (workers - 1)) % workers)

/* Sets `found`. With `spares_lone`, it may pass a lone fiber by. */
inline steal(spares_lone)
{
    atomic { select(other : 1 .. workers - 1) }
    do
    :: atomic { !found && i < workers - 1; MAY_DRAIN(stealable[VICTIM]) }
        if
        :: SEEN(stealable[VICTIM]) > 0 -> runq_steal(VICTIM); i++
        :: SEEN(stealable[VICTIM]) <= spares_lone -> i++
        fi
    :: atomic { found || i == workers - 1; i = 0; other = 0; break }
    od
}

/* Sets `found`. Time may run out after any look, or before the first. */
inline search()
{
    if
    :: !searching && 2 * (searchers + 1) > workers
    :: else ->
        atomic { searchers = searchers + !searching; searching = true }
        do
        :: !found ->
            runq_has_work();
            if
            :: !found -> steal(1)
            :: else
            fi
        :: break
        od
    fi
}

/* Sets `found`. */
inline has_fibers()
{
    if
    :: fault == SPAWNS_COUNTED_FIRST -> other = spawned
    :: else
    fi;
    do
    :: atomic { i < workers; MAY_DRAIN(ended[i]); ends = ends + SEEN(ended[i]); i++ }
    :: atomic {
            i == workers;
            found = ends != (fault == SPAWNS_COUNTED_FIRST -> other : spawned);
            i = 0; ends = 0; other = 0;
            break
        }
    od
}

/* The first count, made without the lock, only saves time, and so is left out. */
inline finish_if_empty()
{
    if
    :: draining && !(WAITS_TWICE && alive) ->
        atomic { !running_lock; running_lock = true }
        has_fibers();
        if
        :: atomic {
                !found && !finished;
                assert(alive == 0); /* the runtime finishes under a fiber */
                finished = true;
                running_lock = false
            }
            do
            :: i < workers -> worker_wake(i); i++
            :: else -> i = 0; break
            od
        :: atomic { found || finished; found = false; running_lock = false }
        fi
    :: else
    fi
}

inline look_at_the_queues()
{
    runq_has_work();
    anything_is_stealable()
}

inline sleep_until()
{
    if
    :: fault == NO_WORKER_FENCE -> look_at_the_queues()
    :: fault == FINISH_BEFORE_FENCE -> finish_if_empty()
    :: else
    fi;
    stop_searching();
    sleep[me] = ASLEEP;
    sleepers++;
    fence();
    if
    :: fault != NO_WORKER_FENCE && fault != NO_SECOND_LOOK -> look_at_the_queues()
    :: else
    fi;
    if
    :: !found ->
        if
        :: fault != FINISH_BEFORE_FENCE -> finish_if_empty()
        :: else
        fi;
        do
        :: !finished ->
            if
            :: atomic { sleep[me] == ASLEEP; in_futex[me] = true }
                if
                :: !in_futex[me]
                :: atomic { until; in_futex[me] = false; clock = MAX(clock, until) } break
                fi
            :: else -> break
            fi
        :: else -> break
        od
    :: else
    fi;
    end_sleep(me, AWAKE);
    atomic {
        if
        :: !won -> searching = sleep[me] == WOKEN_TO_SEARCH; sleep[me] = AWAKE
        :: else -> won = false
        fi;
        until = 0
    }
    if
    :: found ->
        runq_has_work();
        if
        :: !found -> steal(0)
        :: else
        fi;
        found = false
    :: else
    fi
}

/* Leaves the worker's loop once the runtime has finished. */
inline worker_idle()
{
    do
    :: finished -> goto stopped
    :: else ->
        if
        :: IS_TIMED -> fire_timers(); until = (IN_MY_WHEEL -> tick : 0)
        :: else
        fi;
        runq_has_work();
        if
        :: !found && !WAITS_TWICE -> search()
        :: else
        fi;
        if
        :: atomic { found; found = false } hand_search_over(); until = 0; break
        :: else -> sleep_until()
        fi
    od
}
