/* A shared poller: clf__ready_park and deliver_shared. Its own worker is held, and takes no
 * event. */

bool has_data, is_in_set, has_edge; /* the kernel's */
byte epoch = 1;
bool has_waiter, is_armed;

/* epoll_ctl, which reports whatever is ready already. */
inline watch()
{
    read_epoch = epoch;
    atomic {
        if
        :: watched_in != read_epoch && !(watched_in && fault == NOT_WATCHED_ANEW) ->
            is_in_set = true;
            has_edge = has_edge || has_data
        :: else
        fi;
        watched_in = read_epoch
    }
}

proctype reader()
{
    byte watched_in, read_epoch;
    do
    :: atomic { has_data; has_run = true; break }
    :: !has_data ->
        watch();
        is_armed = true;
        if
        :: fault == EPOCH_CHECKED_EARLY -> read_epoch = epoch; has_waiter = true
        :: else -> has_waiter = true; read_epoch = epoch
        fi;
        if
        :: read_epoch != watched_in && fault != EPOCH_NOT_CHECKED -> is_armed = false
        :: else
        fi;
        !is_armed;
        has_waiter = false
    od
}

inline ready_deliver()
{
    atomic { is_armed = is_armed && !has_waiter; has_waiter = false }
}

proctype reliever()
{
    do
    :: atomic { has_edge; has_edge = false }
        if
        :: fault == EPOCH_CHANGED_LATE -> ready_deliver(); epoch++
        :: else -> epoch++; ready_deliver()
        fi
    :: has_run -> break
    od
}

/* First an event that leaves nothing to read, so that one call waits twice. */
proctype peer()
{
    has_edge = has_edge || is_in_set;
    atomic { has_data = true; has_edge = has_edge || is_in_set }
}
