/* The library's own calls of functions that libclearfiber-intercept replaces. They must reach libc
 * whichever fiber makes them, since the library may hold a spin lock or be halfway into a wait. A
 * call that cannot block needs no mark. */
#ifndef CLF_BASE_OWN_CALL_H
#define CLF_BASE_OWN_CALL_H

#include <pthread.h>
#include <stdbool.h>

/* Nothing between these two may switch. They nest. */
void clf__own_call_begin(void);
void clf__own_call_end(void);

bool clf__is_in_own_call(void);

#define CLF_OWN_CALL(...)                     \
    __extension__({                           \
        clf__own_call_begin();                \
        __auto_type own_result = __VA_ARGS__; \
        clf__own_call_end();                  \
        own_result;                           \
    })

void clf__own_lock(pthread_mutex_t *mutex);
/* Returns false if it could not lock it within that many seconds. */
bool clf__own_lock_within(pthread_mutex_t *mutex, int seconds);
void clf__own_once(pthread_once_t *once, void (*fn)(void));

#endif
