#include "formats/flight/activity.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *open_file(const char *process, uint32_t tid, const char *name)
{
    char path[80];
    snprintf(path, sizeof path, "/proc/%s/task/%" PRIu32 "/%s", process, tid, name);
    return fopen(path, "re");
}

/* What follows `name` if the line begins with it, or NULL. */
static const char *value_of(const char *line, const char *name)
{
    return strncmp(line, name, strlen(name)) == 0 ? line + strlen(name) : NULL;
}

void clf__flight_read_activity(const char *process, uint32_t tid,
                               struct clf_flight_sighting *sighting)
{
    char line[256];
    uint32_t blocks = 0, preemptions = 0;
    FILE *file = open_file(process, tid, "status");
    if (!file)
        return;
    for (const char *value; fgets(line, sizeof line, file);) {
        if ((value = value_of(line, "State:\t")))
            sighting->activity = *value == 'R'                    ? CLF_FLIGHT_COMPUTES
                                 : *value == 'S' || *value == 'D' ? CLF_FLIGHT_BLOCKS
                                                                  : CLF_FLIGHT_UNSEEN;
        else if ((value = value_of(line, "voluntary_ctxt_switches:")))
            blocks = (uint32_t)strtoull(value, NULL, 10);
        else if ((value = value_of(line, "nonvoluntary_ctxt_switches:")))
            preemptions = (uint32_t)strtoull(value, NULL, 10);
    }
    fclose(file);
    sighting->switches = (uint64_t)blocks << 32 | preemptions;

    if (!(file = open_file(process, tid, "schedstat")))
        return;
    if (fgets(line, sizeof line, file))
        sighting->cpu = strtoll(line, NULL, 10);
    fclose(file);
}
