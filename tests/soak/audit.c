#include "soak/audit.h"

#include "soak/counts.h"
#include "soak/soak.h"
#include "soak/system.h"
#include "support/process.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    PARTS = 5,
    GROWTH_ALLOWED = 2 << 20, /* for the stacks that the sampler has yet to save */
};

/* 0 if the kernel has no such file. */
static long lines_with(const char *path, const char *text)
{
    long lines = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    for (char line[512]; fgets(line, sizeof line, file);)
        lines += strstr(line, text) != NULL;
    fclose(file);
    return lines;
}

static long descriptors(void)
{
    long entries = 0;
    DIR *directory = opendir("/proc/self/fd");
    REQUIRE(directory);
    while (readdir(directory))
        entries++;
    closedir(directory);
    return entries;
}

void audit_holdings(void)
{
    struct holdings held = system_holdings();
    const struct {
        const char *name;
        long amount;
    } now[] = {
        {"allocations", held.blocks},
        {"mapped bytes", held.mapped_bytes - flight_ring_bytes()},
        {"threads", held.threads},
        {"descriptors", descriptors()},
        {"rings", lines_with("/proc/self/maps", "[io_uring]")}, /* liburing may bypass libc */
        {"kernel timers", lines_with("/proc/self/timers", "ID:")},
    };
    static long usual[sizeof now / sizeof *now];
    static bool is_known;
    bool has_leaked = false;
    for (size_t i = 0; i < sizeof now / sizeof *now; i++) {
        if (!is_known)
            usual[i] = now[i].amount;
        if (now[i].amount != usual[i]) {
            fprintf(stderr, "leaked %s: %ld\n", now[i].name, now[i].amount - usual[i]);
            has_leaked = true;
        }
    }
    is_known = true;
    REQUIRE(!has_leaked);
    REQUIRE(count_of(RUNS) == count_of(SPAWNS));
    audit_flight_files();
}

static void lower_to_resident(void *least)
{
    malloc_trim(0);
    size_t resident = process_bytes("RssAnon");
    if (resident < *(size_t *)least)
        *(size_t *)least = resident;
}

void audit_growth(const char *name, void (*work)(void *arg, clf_deadline until), void *arg,
                  clf_deadline end)
{
    /* A leak raises the least reading, where a tool that is at work raises only some. */
    size_t least[PARTS];
    int64_t start = clf_after(0).nanoseconds;
    for (int part = 0; part < PARTS; part++) {
        clf_deadline part_end = {start + (end.nanoseconds - start) / PARTS * (part + 1)};
        least[part] = SIZE_MAX;
        do {
            clf_deadline soon = clf_after(2 * CLF_SECOND);
            work(arg, soon.nanoseconds < part_end.nanoseconds ? soon : part_end);
            meddler_keep_rings_empty_during(lower_to_resident, &least[part]);
        } while (!has_passed(part_end));
    }
    printf("resident KiB in each fifth, %s:", name);
    for (int part = 0; part < PARTS; part++)
        printf(" %zu", least[part] >> 10);
    printf("\n");
    bool is_flat = least[PARTS - 1] <= least[1] + GROWTH_ALLOWED;
    REQUIRE(is_flat);
}
