/* When memory is refused. A scene runs once for each request that it makes, with that one failing,
 * alone or with all that follow. Each run is a fresh process, so that first uses fail too. */
#include "runtime/sched/fibers.h"
#include "support/wrap.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CROWD = 40,
    NOTHING_WAS_REFUSED = 42, /* an exit status */
};

static atomic_long requests, first_refused, last_refused, blocks, mapped_bytes;

static bool is_refused(void)
{
    long request = ++requests;
    if (request < first_refused || request > last_refused)
        return false;
    errno = ENOMEM;
    return true;
}

WRAP(void *, malloc, size_t size)
{
    return is_refused() ? NULL : counted(&blocks, __real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return is_refused() ? NULL : counted(&blocks, __real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return is_refused() ? NULL : counted(&blocks, __real_aligned_alloc(alignment, size));
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (is_refused())
        return NULL;
    return block ? __real_realloc(block, size) : counted(&blocks, __real_realloc(NULL, size));
}

WRAP(void, free, void *block)
{
    blocks -= block != NULL;
    __real_free(block);
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    void *memory =
        is_refused() ? MAP_FAILED : __real_mmap(address, size, protection, flags, fd, offset);
    /* The library asks for a fixed address only to replace memory of its own. */
    mapped_bytes += memory == MAP_FAILED || (flags & MAP_FIXED) ? 0 : (long)size;
    return memory;
}

WRAP(int, munmap, void *address, size_t size)
{
    mapped_bytes -= (long)size;
    return __real_munmap(address, size);
}

WRAP(int, mprotect, void *address, size_t size, int protection)
{
    return is_refused() ? -1 : __real_mprotect(address, size, protection);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, clf_fn *fn,
     void *arg)
{
    return is_refused() ? EAGAIN : __real_pthread_create(thread, attributes, fn, arg);
}

static bool succeeded(int result)
{
    REQUIRE(result == 0 || (requests >= first_refused &&
                            (result == -ENOMEM || result == -CLF_EMAPLIMIT || result == -EAGAIN)));
    return result == 0;
}

static clf_key key;
static atomic_uint started, finished; /* fibers, blocking calls and local values */

static void destroy_value(void *counter)
{
    count_one(counter);
}

static void use_a_channel(void)
{
    clf_channel *channel;
    if (!succeeded(clf_channel_create(&channel, 0, 1))) {
        REQUIRE(!channel);
        return;
    }
    clf_case cases[20] = {{.channel = channel, .operation = CLF_SEND}};
    size_t sent = succeeded(clf_select(cases, COUNT_OF(cases), CLF_FOREVER));
    REQUIRE(clf_channel_length(channel) == sent);
    clf_channel_destroy(channel);
}

static void *use_everything(void *arg)
{
    clf_group group = {0};
    clf_future gate = {0};
    clf_fiber *crowd[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        clf_spawn_options options = {.group = &group, .label = i == 0 ? "first" : NULL};
        REQUIRE(succeeded(clf_spawn(&crowd[i], await_future, &gate, &options)) == !!crowd[i]);
    }
    /* Each that was spawned must get a stack while all the others hold theirs. */
    for (size_t i = 0; i < CROWD; i++)
        if (crowd[i])
            once_parked(crowd[i]);
    clf_future_set(&gate, NULL);
    for (size_t i = 0; i < CROWD; i++)
        if (crowd[i])
            join(crowd[i]);
    REQUIRE(clf_group_wait(&group, CLF_NO_WAIT) == 0);

    bool is_labelled = succeeded(clf_set_label("second"));
    REQUIRE(strcmp(clf_label(), is_labelled ? "second" : "") == 0);
    started += succeeded(clf_local_set(key, &finished));
    started += succeeded(clf_blocking(count_one, &finished, NULL, CLF_FOREVER));
    use_a_channel();
    return arg;
}

/* Runs on a new thread, because the library frees its per-thread state at thread exit. */
static void *scene(void *arg)
{
    clf_options options = {.workers = 2};
    clf_runtime *runtime;
    succeeded(clf_run(use_everything, NULL, NULL, &options));
    if (succeeded(clf_runtime_start(&runtime, &options))) {
        started += succeeded(clf_spawn(NULL, count_one, &finished, NULL));
        stop(runtime);
    }
    REQUIRE(started == finished);
    return arg;
}

static void play(void)
{
    pthread_t thread;
    REQUIRE(__real_pthread_create(&thread, NULL, scene, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
    clf_stack_trim();
}

struct holdings {
    long blocks, mapped_bytes;
};

/* The library never frees labels and slab descriptors. So the scene runs a second time, with no
 * refusal, after which every process holds the same ones and any surplus is a leak. */
static int play_with_refusals(long first, long last, struct holdings *holdings)
{
    pid_t child = fork();
    if (child == 0) {
        REQUIRE(clf_key_create(&key, destroy_value) == 0);
        requests = blocks = mapped_bytes = 0;
        first_refused = first;
        last_refused = last;
        play();
        bool any_was_refused = requests >= first;
        first_refused = LONG_MAX;
        play();
        *holdings = (struct holdings){blocks, mapped_bytes};
        _exit(any_was_refused ? 0 : NOTHING_WAS_REFUSED);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status))
        fail_msg("refusing requests %ld to %ld gave signal %d", first, last, WTERMSIG(status));
    return WEXITSTATUS(status);
}

static void refuse_each_request(long in_a_row)
{
    struct holdings *holdings = __real_mmap(NULL, sizeof *holdings, PROT_READ | PROT_WRITE,
                                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(holdings, MAP_FAILED);
    assert_int_equal(play_with_refusals(LONG_MAX, LONG_MAX, holdings), NOTHING_WAS_REFUSED);
    struct holdings usual = *holdings;
    long first = 1;
    int status;
    for (; (status = play_with_refusals(first, first + in_a_row - 1, holdings)) == 0; first++)
        if (holdings->blocks > usual.blocks || holdings->mapped_bytes > usual.mapped_bytes)
            fail_msg("refusing request %ld left %ld blocks and %ld mapped bytes, not %ld and %ld",
                     first, holdings->blocks, holdings->mapped_bytes, usual.blocks,
                     usual.mapped_bytes);
    assert_int_equal(status, NOTHING_WAS_REFUSED);
    assert_true(first > CROWD);
    __real_munmap(holdings, sizeof *holdings);
}

TEST(one_refusal_is_reported_and_leaks_nothing)
{
    refuse_each_request(1);
}

TEST(lasting_refusal_is_reported_and_leaks_nothing)
{
    refuse_each_request(INT_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_refusal_is_reported_and_leaks_nothing),
        cmocka_unit_test(lasting_refusal_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
