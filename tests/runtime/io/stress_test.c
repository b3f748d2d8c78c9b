/* Seeded stress: streams and files under deadlines, cancels and closes, with every byte checked.
 * $SEED fixes each fiber's choices, but not their timing. $ROUNDS lengthens the run. */
#include "base/invariant.h"
#include "runtime/io/io.h"
#include "support/random.h"

_Static_assert(CLF_INVARIANTS_ARE_ON, "link a copy of the library whose validators are on");

enum {
    LANES = 12,
    CHUNK = 40000,
};

struct side {
    int fd;
    uint64_t seed;
    size_t moved, goal;
};

static unsigned number_from(const char *variable, unsigned otherwise)
{
    const char *text = getenv(variable);
    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

static clf_deadline any_deadline(uint64_t *seed)
{
    unsigned choice = random_below(seed, 4);
    return choice == 0   ? CLF_NO_WAIT
           : choice == 1 ? CLF_FOREVER
                         : clf_after(random_below(seed, 200000));
}

static clf_fiber *spawn_anyhow(clf_fn *fn, void *arg, uint64_t *seed)
{
    static const uint32_t flags[] = {0, CLF_SPAWN_MIGRATABLE, CLF_SPAWN_ON_WORKER};
    clf_spawn_options options = {.flags = flags[random_below(seed, COUNT_OF(flags))]};
    if (options.flags == CLF_SPAWN_ON_WORKER)
        options.worker = random_below(seed, clf_worker_count(NULL));
    return spawn_with(fn, arg, options);
}

static void *move(struct side *side, bool writes)
{
    unsigned char buffer[CHUNK];
    while (side->moved < side->goal) {
        size_t size = 1 + random_below(&side->seed, CHUNK), left = side->goal - side->moved;
        size = size < left ? size : left;
        struct iovec pieces[] = {{buffer, size / 3}, {buffer + size / 3, size - size / 3}};
        clf_deadline deadline = any_deadline(&side->seed);
        unsigned form = random_below(&side->seed, 3);
        if (form == 2)
            clf_poll(&(struct pollfd){side->fd, writes ? POLLOUT : POLLIN, 0}, 1, deadline);
        if (writes)
            write_pattern(buffer, size, side->moved);
        ssize_t result = form ? (writes ? clf_write(side->fd, buffer, size, deadline)
                                        : clf_read(side->fd, buffer, size, deadline))
                              : (writes ? clf_writev : clf_readv)(side->fd, pieces, 2, deadline);
        if (result == -ECANCELED)
            break;
        if (result == -ETIMEDOUT)
            continue;
        REQUIRE(result > 0 && is_pattern(buffer, (size_t)result, side->moved));
        side->moved += (size_t)result;
    }
    return NULL;
}

static void *write_side(void *side)
{
    return move(side, true);
}

static void *read_side(void *side)
{
    return move(side, false);
}

static void stream(uint64_t *seed)
{
    struct ends ends = open_ends((enum channel)random_below(seed, 3));
    size_t goal = 1 + random_below(seed, 400000);
    struct side out = {ends.out, *seed + 1, 0, goal}, in = {ends.in, *seed + 2, 0, goal};
    while (in.moved < goal || out.moved < goal) {
        clf_fiber *writer = spawn_anyhow(write_side, &out, seed);
        clf_fiber *reader = spawn_anyhow(read_side, &in, seed);
        EQUAL(clf_sleep(clf_after(random_below(seed, 2000000))), 0);
        cancel_and_join(writer);
        cancel_and_join(reader);
    }
    close_ends(ends);
}

/* Nothing is given up here, so a lost wake is a hang. */
static void converse(uint64_t *seed)
{
    struct ends ends = open_ends((enum channel)random_below(seed, 2));
    clf_fiber *peer = spawn_anyhow(echo, RESULT(ends.in), seed);
    struct side out = {ends.out, *seed + 1, 0, 30000}, in = {ends.out, *seed + 2, 0, 30000};
    clf_fiber *writer = spawn_anyhow(write_side, &out, seed);
    join(spawn_anyhow(read_side, &in, seed));
    join(writer);
    REQUIRE(clf_close(ends.out) == 0 && !join(peer));
}

static void close_under_waiters(uint64_t *seed)
{
    struct ends ends = open_ends((enum channel)random_below(seed, 4));
    clf_fiber *readers[3];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i] = once_parked(spawn_anyhow(read_a_byte, RESULT(ends.in), seed));
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    EQUAL(clf_cancel(readers[0]), 0);
    EQUAL(clf_close(ends.in), 0);
    for (size_t i = 0, bytes = 0; i < COUNT_OF(readers); i++) {
        intptr_t result = result_of(readers[i]);
        REQUIRE(result == -EBADF || (result == -ECANCELED && i == 0) || (result == 1 && !bytes++));
    }
    EQUAL(clf_close(ends.out), 0);
}

static void use_a_file(uint64_t *seed)
{
    int fd = open_scratch();
    struct side side = {fd, *seed, 0, 1 + random_below(seed, 100000)};
    while (side.moved < side.goal) {
        clf_fiber *writer = spawn_anyhow(write_side, &side, seed);
        EQUAL(clf_sleep(clf_after(random_below(seed, 1000000))), 0);
        cancel_and_join(writer);
    }
    EQUAL(lseek(fd, 0, SEEK_SET), 0);
    EQUAL(read_pattern_to_end(RESULT(fd)), side.goal);
    EQUAL(clf_close(fd), 0);
}

static void *run_lane(void *first_seed)
{
    static void (*const scenes[])(uint64_t *) = {stream, converse, close_under_waiters, use_a_file};
    uint64_t seed = (uintptr_t)first_seed;
    for (unsigned rounds = number_from("ROUNDS", 12); rounds > 0; rounds--)
        scenes[random_below(&seed, COUNT_OF(scenes))](&seed);
    return NULL;
}

static void *run_lanes(void *arg)
{
    clf_group lanes = {0};
    size_t seed = number_from("SEED", 1) * 1000 + clf_worker_count(NULL) * LANES;
    EQUAL(clf_io_backend(CLF_IO_SOCKETS, NULL), mode->sockets);
    for (size_t i = 0; i < LANES; i++)
        spawn_into(&lanes, run_lane, NUMBER(seed + i), i % 2 ? CLF_SPAWN_MIGRATABLE : 0);
    join_group(&lanes);
    return arg;
}

THREAD_TEST(nothing_is_lost_under_stress)
{
    int descriptors = count_descriptors(false);
    for (unsigned workers = 1; workers <= 4; workers *= 2) {
        clf_options options = {
            .workers = workers, .blocking_threads = 2, .io_queue_depth = workers == 2 ? 2 : 0};
        EQUAL(clf_run(run_lanes, NULL, NULL, &options), 0);
        EQUAL(count_descriptors(false), descriptors);
    }
}
