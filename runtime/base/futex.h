/* How one thread waits for another. */
#ifndef CLF_BASE_FUTEX_H
#define CLF_BASE_FUTEX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Sleeps while *word is `expected`. May return early; false once `until` has passed. */
bool clf__futex_wait(_Atomic uint32_t *word, uint32_t expected, int64_t until);
void clf__futex_wake(_Atomic uint32_t *word);

/* Lets a thread that we wait for have the CPU. Later attempts pause for longer. */
void clf__back_off(unsigned attempt);

/* A worker makes a store and then reads an observer's flag, with no fence. Whoever sets the flag
 * supplies one on its behalf, so either the worker sees the flag, or the setter sees the store. */
void clf__fence_every_thread(void);

#endif
