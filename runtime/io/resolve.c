/* Name resolution. getaddrinfo cannot be interrupted, and a resolver may take many seconds, so a
 * separate fiber makes the call, with copies of the arguments. The caller can then time out or be
 * cancelled without waiting for it. */
#include "base/race.h"

#include <clearfiber/fiber.h>
#include <clearfiber/io.h>

#include <netdb.h>
#include <stdlib.h>
#include <string.h>

struct lookup {
    _Atomic int owners;
    char *node, *service;
    struct addrinfo hints, *results;
    bool has_hints;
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
    return (void *)as_errno(getaddrinfo(lookup->node, lookup->service,
                                        lookup->has_hints ? &lookup->hints : NULL,
                                        &lookup->results));
}

static void *clf_resolver_fiber(void *lookup)
{
    void *result;
    intptr_t error = clf_blocking(call_resolver, lookup, &result, CLF_FOREVER);
    disown(lookup);
    return error ? (void *)error : result;
}

static int look_up(struct lookup *lookup, clf_deadline deadline)
{
    clf_fiber *resolver;
    void *result;
    if (!clf_self())
        return (int)(intptr_t)call_resolver(lookup);
    lookup->owners++;
    int error = clf_spawn(&resolver, clf_resolver_fiber, lookup, NULL);
    if (error) {
        lookup->owners--;
    } else if ((error = clf_join(resolver, &result, deadline))) {
        clf_cancel(resolver);
        clf_release(resolver);
    }
    return error ? error : (int)(intptr_t)result;
}

int clf_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                    struct addrinfo **results, clf_deadline deadline)
{
    if (!results)
        return -EINVAL;
    *results = NULL;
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
