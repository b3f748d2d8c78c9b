/* Name resolution. getaddrinfo cannot be interrupted, and a resolver may take many seconds, so a
 * separate fiber makes the call, with copies of the arguments. The caller can then time out or be
 * cancelled without waiting for it. The pool's thread gives the caller its result directly, so a
 * busy worker cannot make it time out on a lookup that had finished. */
#include "base/race.h"
#include "sched/blocking.h"

#include <clearfiber.h>

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

struct lookup {
    _Atomic int owners;
    char *node, *service;
    struct addrinfo hints, *results;
    bool has_hints;
    clf_future outcome; /* 0 or a negative error */
};

static void disown(struct lookup *lookup)
{
    clf__race_release(lookup);
    if (--lookup->owners > 0)
        return;
    clf__race_acquire(lookup);
    if (lookup->results)
        freeaddrinfo(lookup->results);
    free(lookup->node);
    free(lookup->service);
    free(lookup);
}

static intptr_t as_errno(int status)
{
    switch (status) {
    case 0:
        return 0;
    case EAI_NONAME:
    case EAI_NODATA:
    case EAI_ADDRFAMILY:
    case EAI_SERVICE:
        return -ENOENT;
    case EAI_AGAIN:
        return -EAGAIN;
    case EAI_MEMORY:
        return -ENOMEM;
    case EAI_FAIL:
        return -EIO;
    case EAI_SYSTEM:
        return errno ? -errno : -EIO;
    default:
        return -EINVAL;
    }
}

static void *call_resolver(void *argument)
{
    struct lookup *lookup = argument;
    int status = getaddrinfo(lookup->node, lookup->service,
                             lookup->has_hints ? &lookup->hints : NULL, &lookup->results);
    clf_future_set(&lookup->outcome, (void *)as_errno(status));
    return NULL;
}

static void *clf_resolver_fiber(void *argument)
{
    struct lookup *lookup = argument;
    intptr_t error =
        clf__blocking_call(CLF_POOL_RESOLVER, call_resolver, lookup, NULL, CLF_FOREVER);
    if (error)
        clf_future_set(&lookup->outcome, (void *)error);
    disown(lookup);
    return NULL;
}

static int look_up(struct lookup *lookup, clf_deadline deadline)
{
    clf_fiber *resolver;
    void *outcome;
    lookup->owners++;
    int error = clf_spawn(&resolver, clf_resolver_fiber, lookup, NULL);
    if (error) {
        lookup->owners--;
        return error;
    }
    if ((error = clf_future_get(&lookup->outcome, &outcome, deadline)))
        clf_cancel(resolver);
    clf_release(resolver);
    return error ? error : (int)(intptr_t)outcome;
}

int clf_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                    struct addrinfo **results, clf_deadline deadline)
{
    if (!results)
        return -EINVAL;
    *results = NULL;
    if (!clf_self())
        return (int)as_errno(getaddrinfo(node, service, hints, results));
    if (clf_cancelled())
        return -ECANCELED;
    struct lookup *lookup = calloc(1, sizeof *lookup);
    if (!lookup)
        return -ENOMEM;
    lookup->owners = 1;
    lookup->node = node ? strdup(node) : NULL;
    lookup->service = service ? strdup(service) : NULL;
    lookup->has_hints = hints != NULL;
    if (hints)
        lookup->hints = *hints;
    int error = (node && !lookup->node) || (service && !lookup->service)
                    ? -ENOMEM
                    : look_up(lookup, deadline);
    if (!error) {
        *results = lookup->results;
        lookup->results = NULL;
    }
    disown(lookup);
    return error; /* NOLINT(clang-analyzer-unix.Malloc): the last owner frees it */
}
