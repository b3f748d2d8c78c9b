#include "check/perf_header.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* perf leaves out the attributes that are zero. */
static uint32_t attribute(const char *attributes, const char *label)
{
    const char *found = strstr(attributes, label);
    return found ? (uint32_t)strtoul(found + strlen(label), NULL, 0) : 0;
}

bool clf_read_perf_events(char *text, struct clf_profile *profile, struct clf_intern *events,
                          struct clf_error *error)
{
    bool branch_records = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        char *attributes = strstr(line, ": ");
        if (!attributes || !strstr(attributes, "CALLCHAIN") || strncmp(line, "dummy", 5) == 0)
            continue;
        *attributes++ = '\0';

        uint32_t copy_size = attribute(attributes, "sample_stack_user: ");
        if (!copy_size && strstr(attributes, "CALL_STACK")) {
            branch_records = true;
            continue;
        }
        enum clf_mode mode = copy_size ? CLF_MODE_DWARF : CLF_MODE_FP;
        if (events->count == 0) {
            profile->mode = mode;
            profile->copy_size = copy_size;
            /* The event's own limit binds only the kernel's walk. */
            uint32_t max_depth = attribute(attributes, "sample_max_stack: ");
            if (mode == CLF_MODE_FP && max_depth && max_depth < profile->max_depth)
                profile->max_depth = max_depth;
        }
        if (mode == profile->mode)
            clf_intern_string(events, line);
    }
    return events->count > 0 ||
           clf_fail(error, "bad_input",
                    "the recording has %s; record with `perf record -g` or `--call-graph dwarf`",
                    branch_records ? "only LBR call graphs" : "no call graphs");
}

void clf_read_perf_architecture(char *text, struct clf_profile *profile)
{
    static const char label[] = "# arch : ";
    for (char *line; (line = strsep(&text, "\n"));) {
        if (strncmp(line, label, strlen(label)) == 0) {
            snprintf(profile->architecture, sizeof profile->architecture, "%s",
                     line + strlen(label));
            return;
        }
    }
}

void clf_read_perf_build_ids(char *text, struct clf_profile *profile)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        size_t digits = strspn(line, "0123456789abcdef");
        if (digits < 16 || line[digits] != ' ')
            continue;
        const char *object = line + digits + strspn(line + digits, " ");
        line[digits] = '\0';
        clf_profile_add_build_id(profile, object, line);
    }
}
