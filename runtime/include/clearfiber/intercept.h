/* Ordinary blocking libraries on fibers. Link libclearfiber-intercept: pkg-config
 * clearfiber-intercept. Once it is linked, every fiber parks on a pthread lock, in a scope or not.
 */
#ifndef CLEARFIBER_INTERCEPT_H
#define CLEARFIBER_INTERCEPT_H

#include <clearfiber/deadline.h>

/* Between these, libc's blocking calls park the calling fiber and not its worker, and the fiber
 * does not migrate. They nest, and an end without a beginning aborts. On a plain thread they do
 * nothing. Once the fiber is cancelled, a wait on a socket, a pipe or a poll fails with ECANCELED.
 */
CLF_API void clf_intercept_begin(void);
CLF_API void clf_intercept_end(void);

/* Until the innermost scope ends, those waits fail with ETIMEDOUT at `deadline`, or at an outer
 * scope's if that is earlier. Returns 0, -ENOMEM, -EAGAIN, or -EPERM outside a fiber's scope. */
CLF_API int clf_intercept_deadline(clf_deadline deadline);

#endif
