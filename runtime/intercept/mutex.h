/* pthread mutexes, as condition variables need them. `self` is NULL unless a fiber may park. */
#ifndef CLF_INTERCEPT_MUTEX_H
#define CLF_INTERCEPT_MUTEX_H

#include "intercept/lot.h"

/* False for a mutex that the kernel or another process has a part in. Those are left to libc. */
bool clf__mutex_is_private(const pthread_mutex_t *mutex);

int clf__mutex_lock(pthread_mutex_t *mutex, clf_fiber *self);
int clf__mutex_unlock(pthread_mutex_t *mutex, const clf_fiber *self);

#endif
