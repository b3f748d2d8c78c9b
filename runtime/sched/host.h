/* What libclearfiber exports for libclearfiber-intercept alone. The two come from one build, so
 * this is no ABI. */
#ifndef CLF_SCHED_HOST_H
#define CLF_SCHED_HOST_H

#include <clearfiber/fiber.h>

/* The calling fiber, if the library itself is not the caller; or NULL. The second also requires
 * that it intercepts. Both are signal-safe, and work before any constructor has run. */
CLF_API clf_fiber *clf__host_caller(void);
CLF_API clf_fiber *clf__host_intercepting_caller(void);

/* Between these the calling fiber stays on its worker. They nest, and a plain thread is ignored. */
CLF_API void clf__host_pin(void);
CLF_API void clf__host_unpin(void);

/* Adds -1, 0 or 1 to the calling fiber's count of open scopes, and returns it. */
CLF_API unsigned clf__host_count_scopes(int change);

/* Runs fn(arg) to its end on the runtime's pool for name lookups. Returns 0 or -EAGAIN. */
CLF_API int clf__host_look_up(clf_fn *fn, void *arg);

/* Tells observers that this socket leads to a client, or else to a back end. A negative `fd` is
 * ignored. io/descriptor.c defines it. */
CLF_API void clf__host_note_socket(int fd, bool is_accepted);

#endif
