/* runq.c. A list is a set of fibers, from which any may be taken, which covers every order that
 * tickets and nesting give, but a thief's `urgent` fiber goes first.
 * What is done under a lock is one step. */

byte ready[WORKERS_MAX], inbox[WORKERS_MAX], offered[WORKERS_MAX];
byte queued; /* all of those together */

#define BIT(f) (1 << (f))
#define ENQUEUE(list, f) assert(!(queued & BIT(f))); /* a fiber is queued twice */ \
    queued = queued | BIT(f); list = list | BIT(f)
#define CHOOSE(list) if :: list & 1 -> fiber = 0 :: list & 2 -> fiber = 1 \
    :: list & 4 -> fiber = 2 :: list & 8 -> fiber = 3 fi
#define TAKE(list) CHOOSE(list); list = list & ~BIT(fiber)
#define COUNT(list) ((list & 1) + (list >> 1 & 1) + (list >> 2 & 1) + (list >> 3 & 1))
#define PUBLISH(w) STORE(stealable[w], COUNT(offered[w]))

/* Sets `fiber`, or leaves it NONE. */
inline runq_pop()
{
    atomic { ready[me] = ready[me] | inbox[me]; inbox[me] = 0 }
    atomic {
        MAY_DRAIN(stealable[me]);
        if
        :: urgent -> TAKE(urgent)
        :: !urgent && ready[me] -> TAKE(ready[me])
        :: !urgent && SEEN(stealable[me]) && offered[me] -> TAKE(offered[me]); PUBLISH(me)
        :: else
        fi;
        if
        :: fiber != NONE -> queued = queued & ~BIT(fiber)
        :: else
        fi
    }
}

/* Sets `found`. */
inline runq_has_work()
{
    found = urgent || ready[me] || inbox[me];
    atomic { MAY_DRAIN(stealable[me]); found = found || SEEN(stealable[me]) }
}

/* Takes half of the offered fibers, or one as from the nested ones. Sets `found`. */
inline runq_steal(victim)
{
    atomic {
        found = offered[victim] != 0;
        if
        :: found ->
            k = COUNT(offered[victim]);
            TAKE(offered[victim]);
            if
            :: fault == STOLEN_FIBER_WAITS -> ready[me] = ready[me] | BIT(fiber)
            :: else -> urgent = BIT(fiber)
            fi;
            if
            :: k > 2 -> TAKE(offered[victim]); loot = BIT(fiber)
            :: true
            fi;
            k = 0;
            fiber = NONE
        :: else
        fi;
        PUBLISH(victim)
    }
    if
    :: atomic {
            loot;
            offered[me] = offered[me] | (fault == LOOT_DROPPED -> 0 : loot);
            loot = 0;
            PUBLISH(me)
        }
    :: else
    fi
}
