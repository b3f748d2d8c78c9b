/* Switches the flight recorder, saves it, and accounts for its rings. */
#include "soak/scenes.h"

#include "formats/flight/file.h"
#include "observe/trace/rings.h"

#include <clearfiber/flight.h>

#include <glob.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

struct path {
    char text[80];
};

/* A run that failed may have left files, and have had this process id. */
static char prefix[48];

static __attribute__((constructor)) void choose_prefix(void)
{
    snprintf(prefix, sizeof prefix, "soak-%d-%lx", (int)getpid(), (unsigned long)time(NULL));
}

static struct path path_of(unsigned number)
{
    struct path path;
    snprintf(path.text, sizeof path.text, "%s-%u.flight", prefix, number);
    return path;
}

enum {
    STALL_FILE = 0
};

static bool is_whole_flight(const char *path)
{
    FILE *file = fopen(path, "re");
    REQUIRE(file);
    uint64_t first = 0, last, word, sum = 0;
    size_t size = fread(&first, 1, sizeof first, file);
    for (last = first; size == sizeof word && (size = fread(&word, 1, sizeof word, file));
         last = word)
        sum = clf__flight_checksum(sum, &last, sizeof last);
    fclose(file);
    return size == 0 && last == sum && memcmp(&first, CLF_FLIGHT_MAGIC, sizeof first) == 0;
}

/* Returns whether there was such a file. */
static bool check_and_remove(struct path path)
{
    bool exists = access(path.text, F_OK) == 0;
    bool is_whole = !exists || is_whole_flight(path.text);
    unlink(path.text);
    REQUIRE(is_whole);
    return exists;
}

void switch_flight(void)
{
    if (clf_flight_stop() == 0)
        return;
    struct path path = path_of(STALL_FILE);
    clf_flight_options options = {.ring_size = (size_t)4096 << count_of(FLIGHTS) % 8,
                                  .stall_path = path.text};
    count(FLIGHTS, succeeded(clf_flight_start(&options)));
}

void save_flight(void)
{
    static atomic_uint saves = STALL_FILE;
    unsigned number = ++saves;
    struct path path = path_of(number);
    int error = clf_flight_save(path.text, number % 2 * CLF_MILLISECOND);
    /* A sandbox may forbid it. */
    bool is_saved = error != -ESRCH && error != -EBUSY && error != -EPERM && succeeded(error);
    REQUIRE(check_and_remove(path) == is_saved);
    count(FLIGHT_SAVES, is_saved);
}

void audit_flight_files(void)
{
    count(STALL_SAVES, check_and_remove(path_of(STALL_FILE)));
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s-*", prefix);
    glob_t found;
    bool has_left_a_file = glob(pattern, 0, NULL, &found) != GLOB_NOMATCH;
    for (size_t i = 0; has_left_a_file && i < found.gl_pathc; i++) {
        fprintf(stderr, "left behind: %s\n", found.gl_pathv[i]);
        unlink(found.gl_pathv[i]);
    }
    REQUIRE(!has_left_a_file);
}

long flight_ring_bytes(void)
{
    size_t bytes = 0, rings = 0;
    for (uint64_t next = clf__flight.rings; next; rings++) {
        const struct clf_trace_ring *ring = (const void *)next;
        bytes += sizeof *ring;
        if (ring->header.records != (uintptr_t)ring->spare)
            bytes += ring->header.capacity * sizeof *ring->spare;
        next = ring->header.next;
    }
    REQUIRE(rings <= WORKERS_MAX + 1); /* plain threads share one */
    return (long)bytes;
}
