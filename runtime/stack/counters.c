/* clf_stack_counters_read. Only the kernel knows which pages a stack has touched, so it is asked
 * about a sample of the stacks. */
#include "base/compiler.h"
#include "base/options.h"
#include "stack/pool.h"
#include "stack/residency.h"

#include <errno.h>

/* Returns -1 if the kernel cannot be asked. */
static int64_t estimate_resident(const struct clf_slab_survey *survey,
                                 struct clf_residency *residency)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < survey->sampled; i++)
        if (!clf__residency_add(residency, survey->sample[i],
                                survey->sample[i] + survey->stack_bytes, &bytes))
            return -1;
    return survey->sampled ? (int64_t)(bytes * survey->taken / survey->sampled) : 0;
}

CLF_USES_THREAD_LOCALS int clf_stack_counters_read_sized(clf_stack_counters *counters,
                                                         size_t counters_size)
{
    if (!counters)
        return -EINVAL;
    int callers_errno = errno;
    clf_stack_counters sums = {0};
    struct clf_residency residency = {0};
    for (unsigned size_class = 0; size_class < CLF_SIZE_CLASSES; size_class++) {
        struct clf_slab_survey survey;
        clf__pool_survey(size_class, &survey);
        sums.stacks += survey.taken;
        sums.mapped_bytes += survey.mapped_bytes;
        int64_t resident = sums.resident_bytes < 0 ? -1 : estimate_resident(&survey, &residency);
        sums.resident_bytes = resident < 0 ? -1 : sums.resident_bytes + resident;
    }
    clf__residency_deinit(&residency);
    clf__result_write(counters, counters_size, &sums, sizeof sums);
    errno = callers_errno;
    return 0;
}
