/* The library does without atomic instructions until the process first starts a thread. These sides
 * are for after that, as in most servers. */
#include "workloads.h"

#include <pthread.h>
#include <sys/single_threaded.h>

static void *end_at_once(void *unused)
{
    return unused;
}

static void have_had_a_thread(void)
{
    static bool has_had_one;
    if (has_had_one)
        return;
    has_had_one = true;
    bench_require(__libc_single_threaded || bench_is_quick(), "no earlier case starts a thread");
    pthread_t thread;
    bench_require(pthread_create(&thread, NULL, end_at_once, NULL) == 0 &&
                      pthread_join(thread, NULL) == 0 && !__libc_single_threaded,
                  "starting a thread");
}

#define WITH_THREADS(side)                      \
    double side##_with_threads(long operations) \
    {                                           \
        have_had_a_thread();                    \
        return side(operations);                \
    }

WITH_THREADS(ours_yield)
WITH_THREADS(boost_yield)
WITH_THREADS(ours_channel)
WITH_THREADS(boost_channel)
WITH_THREADS(ours_deadline)
WITH_THREADS(boost_deadline)
WITH_THREADS(ours_mutex)
WITH_THREADS(boost_mutex)
