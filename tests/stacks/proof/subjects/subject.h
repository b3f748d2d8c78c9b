/* What the subjects share. */
#ifndef CLF_PROOF_SUBJECT_H
#define CLF_PROOF_SUBJECT_H

#include "request.h"

#include <clearfiber.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROOT " clf_coro_start clf_fiber_root"

#define REQUIRE(condition) ((condition) ? (void)0 : subject_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void subject_fail(const char *file, int line, const char *condition);

/* Installs the handler that the tracer's --signals needs. */
void subject_handle_signals(void);

/* If set, that handler also calls this, with its third argument. */
extern void (*subject_on_signal)(void *context);

/* In scheduling.c. */
void subject_fill_the_pool(void);
void subject_let_time_pass(int64_t nanoseconds);

/* Words on a stack that must outlive every switch and signal. */
struct canary {
    volatile uintptr_t words[4];
};

static inline void canary_set(struct canary *canary)
{
    for (size_t i = 0; i < sizeof canary->words / sizeof canary->words[0]; i++)
        canary->words[i] = ~(uintptr_t)&canary->words[i];
}

static inline bool canary_lives(const struct canary *canary)
{
    uintptr_t difference = 0;
    for (size_t i = 0; i < sizeof canary->words / sizeof canary->words[0]; i++)
        difference |= canary->words[i] ^ ~(uintptr_t)&canary->words[i];
    return difference == 0;
}

/* Scenes that need a C++ runtime. Linking them changes which routes the others take. */
__attribute__((weak)) void play_cxx_scenes(void);

#ifdef __cplusplus
}
#endif

#endif
