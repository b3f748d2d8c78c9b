/* Store buffering, for the two plain stores that the code follows with a fence: a queue's
 * `stealable` and a worker's `ended`. The writer sees its store at once. Another thread sees it
 * once the writer has fenced, or once it takes the lock that the writer released, and until then
 * may or may not. Nothing else drains the buffer, which is weaker than x86.
 *
 * Sequentially consistent operations are single steps. A missing fence after one of those is
 * planted as what it would allow: the later loads come first. */

typedef buffered {
    byte latest, visible;
    byte writer /* of a store in the buffer, plus 1; or 0 */
};

buffered stealable[WORKERS_MAX], ended[WORKERS_MAX];

#define DRAIN(cell) cell.visible = cell.latest; cell.writer = 0
#define STORE(cell, value) DRAIN(cell); cell.latest = value; \
    cell.visible = (WAITS_TWICE -> cell.latest : cell.visible); \
    cell.writer = (cell.latest == cell.visible -> 0 : me + 1)
#define DRAIN_OWN(cell) if :: cell.writer == me + 1 -> DRAIN(cell) :: else fi

/* Within an atomic step, and before SEEN. */
#define MAY_DRAIN(cell) if :: cell.writer && cell.writer != me + 1 -> DRAIN(cell) :: true fi
#define SEEN(cell) (cell.writer == me + 1 -> cell.latest : cell.visible)

inline fence()
{
    atomic {
        DRAIN_OWN(stealable[0]); DRAIN_OWN(stealable[1]); DRAIN_OWN(stealable[2]);
        DRAIN_OWN(ended[0]); DRAIN_OWN(ended[1]); DRAIN_OWN(ended[2])
    }
}

/* A futex times out only for a timer, since any other timeout would hide a lost wake-up. */
bool in_futex[WORKERS_MAX];

inline futex_wake(w)
{
    in_futex[w] = false
}
