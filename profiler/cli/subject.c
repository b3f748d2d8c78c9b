#include "cli/subject.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

bool clf_admit_subject(const struct clf_options *options, const char *word, struct clf_error *error)
{
    return options->operands.count < 2 ||
           clf_fail(error, "bad_usage", "'%s' is one argument too many", word);
}

bool clf_choose_subject(const struct clf_texts *operands, const char *usage,
                        struct clf_subject *subject, struct clf_error *error)
{
    const char *first = operands->count > 0 ? operands->items[0] : "";
    *subject = (struct clf_subject){.file = first,
                                    .executable = operands->count > 1 ? operands->items[1] : NULL};
    if (!*first)
        return clf_fail(error, "bad_usage", "%s", usage);
    if (first[strspn(first, "0123456789")])
        return true;
    long pid = strtol(first, NULL, 10);
    if (pid < 1 || pid > INT_MAX)
        return clf_fail(error, "bad_usage", "%s is not a process id", first);
    subject->pid = (pid_t)pid;
    return !subject->executable ||
           clf_fail(error, "bad_usage",
                    "an executable goes with a core file, not with a process id");
}
