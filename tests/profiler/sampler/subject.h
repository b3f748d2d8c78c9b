/* The program that the sampler's tests profile. Its first argument names a scene. Work is measured
 * in CPU time, so a busy machine gives no fewer samples. */
#ifndef CLF_TEST_SAMPLER_SUBJECT_H
#define CLF_TEST_SAMPLER_SUBJECT_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline))

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

static inline long thread_microseconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

#define FOR_CPU_TIME(milliseconds) \
    for (long end = thread_microseconds() + 1000L * (milliseconds); thread_microseconds() < end;)

static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    FOR_CPU_TIME(milliseconds)
    {
        for (int i = 0; i < 100000; i++)
            __asm__ volatile("");
    }
}

#ifdef __cplusplus
extern "C" {
#endif

void api(void);
void exceptions(void);
void fibers(void);
void stress(void);
void plugins(void);

#ifdef __cplusplus
}
#endif
#endif
