#include "workload.h"

#include <err.h>
#include <string.h>

extern const struct workload workload_compute, workload_switch, workload_deep, workload_nested,
    workload_churn, workload_fibers, workload_scheduler, workload_server, workload_fcontext,
    workload_ucontext;

static const struct workload *const workloads[] = {&workload_compute,
                                                   &workload_switch,
                                                   &workload_deep,
                                                   &workload_nested,
                                                   &workload_churn,
                                                   &workload_fibers,
                                                   &workload_scheduler,
                                                   &workload_server,
                                                   &workload_fcontext,
                                                   &workload_ucontext,
                                                   NULL};

const struct workload *workload_named(const char *name)
{
    for (const struct workload *const *each = workloads; *each; each++) {
        if (strcmp((*each)->name, name) == 0)
            return *each;
    }
    errx(2, "no workload is named %s", name);
}

clf_coro *workload_create(clf_coro_fn *fn, const clf_coro_options *options)
{
    clf_coro *coro;
    int error = clf_coro_create(&coro, fn, options);
    if (error)
        errx(1, "clf_coro_create: %s", clf_strerror(error));
    return coro;
}
