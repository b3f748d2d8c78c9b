/* Seeded damage to a core, for each command that reads one. */
#include "subject.h"

#include "base/memory.h"
#include "support/random.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    CHANGES_MAX = 512,
    STRENGTHS = 9, /* each has half the changes of the one before */
    ROUNDS = 12 * STRENGTHS,
};

void *map_core(size_t *size)
{
    int fd = open("core", O_RDWR | O_CLOEXEC);
    assert_true(fd >= 0);
    *size = (size_t)lseek(fd, 0, SEEK_END);
    void *core = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(core != MAP_FAILED);
    close(fd);
    return core;
}

void try_on_damaged_core(struct outcome (*command)(bool as_json))
{
    size_t size;
    uint64_t *core = map_core(&size), **words = NULL;
    unsigned count = 0;
    for (uint64_t *word = core; word < core + size / sizeof *core; word++) {
        if (*word) {
            words = clf_grow(words, count, sizeof *words);
            words[count++] = word;
        }
    }
    const char *asked = getenv("CLEARFIBER_DUMP_ROUNDS");
    for (uint64_t round = 0; words && round < (asked ? strtoull(asked, NULL, 10) : ROUNDS);
         round++) {
        uint64_t *places[CHANGES_MAX], old[CHANGES_MAX], seed = round;
        unsigned changes = CHANGES_MAX >> round % STRENGTHS;
        for (unsigned i = 0; i < changes; i++) {
            uint64_t *at = places[i] = words[random_below(&seed, count)];
            const uint64_t choices[] = {0,
                                        UINT64_MAX,
                                        seed,
                                        *at + 16,
                                        *at ^ UINT64_C(1) << random_below(&seed, 64),
                                        *words[random_below(&seed, count)]};
            old[i] = *at;
            *at = choices[random_below(&seed, CLF_COUNT_OF(choices))];
        }
        struct outcome outcome = command(round % 2);
        if ((outcome.status != 0 && outcome.status != 2) || strchr(outcome.out, '\033'))
            fail_msg("round %d: status %d: %s", (int)round, outcome.status, outcome.err);
        while (changes-- > 0)
            *places[changes] = old[changes];
    }
    free(words);
    munmap(core, size);
}
