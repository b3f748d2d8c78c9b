/* The hooks of name lookup. The resolver keeps state for each thread, in which two fibers would
 * collide. So a whole lookup runs on the runtime's pool, and always finishes. */
#include "intercept/scope.h"

#include <netdb.h>
#include <pthread.h>
#include <resolv.h>
#include <stdlib.h>

/* Every function here has at most eight arguments and a result, each an integer or a pointer. Both
 * ABIs pass those alike, and let a function ignore any that it does not have. */
typedef int words_fn(long, long, long, long, long, long, long, long);

struct lookup {
    words_fn *fn;
    long words[8];
    int result, error, host_error;
};

static void *run_lookup(void *opaque)
{
    struct lookup *lookup = opaque;
    const long *word = lookup->words;
    errno = lookup->error;
    h_errno = lookup->host_error;
    lookup->result =
        lookup->fn(word[0], word[1], word[2], word[3], word[4], word[5], word[6], word[7]);
    lookup->error = errno;
    lookup->host_error = h_errno;
    return NULL;
}

static int look_up(struct lookup lookup)
{
    lookup.error = errno;
    lookup.host_error = h_errno;
    if (clf__host_look_up(run_lookup, &lookup) != 0)
        run_lookup(&lookup);
    errno = lookup.error;
    h_errno = lookup.host_error;
    return lookup.result;
}

#define LOOK_UP(name, ...) \
    look_up((struct lookup){(words_fn *)clf__next_at(CLF_NEXT_##name), {__VA_ARGS__}, .result = 0})

HOOK int getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                     struct addrinfo **results)
{
    if (!INTERCEPTS())
        return NEXT(getaddrinfo)(node, service, hints, results);
    return LOOK_UP(getaddrinfo, (long)node, (long)service, (long)hints, (long)results);
}

HOOK int getnameinfo(const struct sockaddr *address, socklen_t length, char *host,
                     socklen_t host_size, char *service, socklen_t service_size, int flags)
{
    if (!INTERCEPTS() || (flags & NI_NUMERICHOST))
        return NEXT(getnameinfo)(address, length, host, host_size, service, service_size, flags);
    return LOOK_UP(getnameinfo, (long)address, length, (long)host, host_size, (long)service,
                   service_size, flags);
}

HOOK int gethostbyname_r(const char *name, struct hostent *entry, char *buffer, size_t size,
                         struct hostent **found, int *error)
{
    if (!INTERCEPTS())
        return NEXT(gethostbyname_r)(name, entry, buffer, size, found, error);
    return LOOK_UP(gethostbyname_r, (long)name, (long)entry, (long)buffer, (long)size, (long)found,
                   (long)error);
}

HOOK int gethostbyname2_r(const char *name, int family, struct hostent *entry, char *buffer,
                          size_t size, struct hostent **found, int *error)
{
    if (!INTERCEPTS())
        return NEXT(gethostbyname2_r)(name, family, entry, buffer, size, found, error);
    return LOOK_UP(gethostbyname2_r, (long)name, family, (long)entry, (long)buffer, (long)size,
                   (long)found, (long)error);
}

HOOK int gethostbyaddr_r(const void *address, socklen_t length, int family, struct hostent *entry,
                         char *buffer, size_t size, struct hostent **found, int *error)
{
    if (!INTERCEPTS())
        return NEXT(gethostbyaddr_r)(address, length, family, entry, buffer, size, found, error);
    return LOOK_UP(gethostbyaddr_r, (long)address, length, family, (long)entry, (long)buffer,
                   (long)size, (long)found, (long)error);
}

/* The older calls return static storage. Each fiber gets its own, as a fiber-local value. */
static clf_key entry_key;
static bool has_entry_key;

static void create_entry_key(void)
{
    has_entry_key = clf_key_create(&entry_key, free) == 0;
}

/* By name if `length` is 0. */
static struct hostent *look_up_host(const void *key, socklen_t length, int family)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    NEXT(pthread_once)(&once, create_entry_key);
    struct hostent *entry = NULL, *found = NULL;
    int result = ERANGE, error = NETDB_INTERNAL;
    for (size_t size = 1024; has_entry_key && result == ERANGE; size *= 2) {
        free(entry);
        if (!(entry = malloc(sizeof *entry + size)))
            break;
        result = length ? LOOK_UP(gethostbyaddr_r, (long)key, length, family, (long)entry,
                                  (long)(entry + 1), (long)size, (long)&found, (long)&error)
                        : LOOK_UP(gethostbyname2_r, (long)key, family, (long)entry,
                                  (long)(entry + 1), (long)size, (long)&found, (long)&error);
    }
    void *previous =
        has_entry_key ? clf_local_get(entry_key) : NULL; /* `key` may have been in it */
    if (found && clf_local_set(entry_key, entry) == 0) {
        free(previous);
        return found;
    }
    free(entry);
    h_errno = found ? NETDB_INTERNAL : error;
    return NULL;
}

HOOK struct hostent *gethostbyname(const char *name)
{
    return INTERCEPTS() ? look_up_host(name, 0, AF_INET) : NEXT(gethostbyname)(name);
}

HOOK struct hostent *gethostbyname2(const char *name, int family)
{
    return INTERCEPTS() ? look_up_host(name, 0, family) : NEXT(gethostbyname2)(name, family);
}

HOOK struct hostent *gethostbyaddr(const void *address, socklen_t length, int family)
{
    if (!INTERCEPTS() || length == 0)
        return NEXT(gethostbyaddr)(address, length, family);
    return look_up_host(address, length, family);
}

HOOK int res_query(const char *name, int class, int type, unsigned char *answer, int size)
{
    if (!INTERCEPTS())
        return NEXT(res_query)(name, class, type, answer, size);
    return LOOK_UP(res_query, (long)name, class, type, (long)answer, size);
}

HOOK int res_search(const char *name, int class, int type, unsigned char *answer, int size)
{
    if (!INTERCEPTS())
        return NEXT(res_search)(name, class, type, answer, size);
    return LOOK_UP(res_search, (long)name, class, type, (long)answer, size);
}

HOOK int res_nquery(res_state state, const char *name, int class, int type, unsigned char *answer,
                    int size)
{
    if (!INTERCEPTS())
        return NEXT(res_nquery)(state, name, class, type, answer, size);
    return LOOK_UP(res_nquery, (long)state, (long)name, class, type, (long)answer, size);
}

HOOK int res_nsearch(res_state state, const char *name, int class, int type, unsigned char *answer,
                     int size)
{
    if (!INTERCEPTS())
        return NEXT(res_nsearch)(state, name, class, type, answer, size);
    return LOOK_UP(res_nsearch, (long)state, (long)name, class, type, (long)answer, size);
}

ANCHOR(lookups);
