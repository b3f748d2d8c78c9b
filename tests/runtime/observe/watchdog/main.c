#include "stalls.h"

#include <stdio.h>
#include <string.h>

static void keep(const clf_stall *stall, void *arg)
{
    struct stalls *stalls = arg;
    if (!strstr(stall->text, stalls->wanted) || stalls->count == STALLS_KEPT)
        return;
    struct kept_stall *kept = &stalls->kept[stalls->count];
    kept->stall = *stall;
    snprintf(kept->label, sizeof kept->label, "%s", stall->label);
    snprintf(kept->text, sizeof kept->text, "%s", stall->text);
    stalls->count++;
}

void watch_for_stalls(struct stalls *stalls, const char *wanted)
{
    stalls->wanted = wanted;
    stalls->count = 0;
    REQUIRE(clf_watchdog_start(&(clf_watchdog_options){THRESHOLD, keep, stalls}) == 0);
}

bool has_in_order(const char *text, const char *const *words)
{
    for (const char *rest = text; *words; rest += strlen(*words++)) {
        if (!(rest = strstr(rest, *words))) {
            fprintf(stderr, "\"%s\" is missing or out of place in:\n%s\n", *words, text);
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv)
{
    if (access("/proc/self/syscall", R_OK) != 0) {
        puts("skipped: /proc does not show system calls");
        return TEST_SKIPPED;
    }
    if (argc > 1 && strcmp(argv[1], "scenarios") == 0)
        return test_scenarios();
    return test_capture() + test_dump() + test_watchdog() > 0;
}
