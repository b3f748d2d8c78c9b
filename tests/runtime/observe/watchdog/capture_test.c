/* Taking the stack of a running fiber, which must notice nothing. */
#include "stalls.h"

#include "observe/watchdog/blocked.h"
#include "observe/watchdog/capture.h"
#include "stack/trace.h"

#include <linux/futex.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define ROOT "clf_coro_start clf_fiber_root "

struct stack {
    const clf_fiber *fiber;
    size_t depth;
    bool is_whole;
    char names[4096];
};

static clf_runtime *runtime;
static atomic_bool has_begun, has_slept, may_end;
static int ends[2], epoll;

SHOWN static struct stack capture(size_t capacity)
{
    uintptr_t frames[64];
    struct stack stack = {0};
    clf__runtimes_lock();
    stack.depth =
        clf__capture_running(runtime->workers, &stack.fiber, frames, capacity, &stack.is_whole);
    clf__runtimes_unlock();
    for (size_t i = 0, length = 0; i < stack.depth; i++, length = strlen(stack.names)) {
        struct clf_code_place place;
        clf__trace_locate(frames[i] - 1, &place);
        snprintf(stack.names + length, sizeof stack.names - length, "%.*s ",
                 (int)strcspn(place.function, "."), place.function);
    }
    return stack;
}

/* On a loaded machine a worker may get no CPU for as long as a capture waits. */
static struct stack capture_some(size_t capacity)
{
    struct stack stack = {0};
    for (int tries = 0; tries < 10 && stack.depth < 2; tries++)
        stack = capture(capacity);
    return stack;
}

static bool ends_at_root(const struct stack *stack)
{
    size_t length = strlen(stack->names);
    return stack->is_whole && length > strlen(ROOT) &&
           strcmp(stack->names + length - strlen(ROOT), ROOT) == 0;
}

static clf_fiber *begin(clf_fn *fn, void *arg)
{
    has_begun = may_end = false;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    epoll = epoll_create1(0);
    REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN}) ==
            0);
    runtime = start(1);
    clf_fiber *fiber = spawn(fn, arg);
    AWAIT(has_begun);
    return fiber;
}

static bool is_blocked(struct clf_blocked_call *call)
{
    clf__blocked_inspect(runtime->workers[0].tid, SIGURG, call);
    return call->pc && call->number >= 0;
}

static struct clf_blocked_call once_blocked(void)
{
    struct clf_blocked_call call;
    AWAIT(is_blocked(&call));
    return call;
}

static intptr_t end(clf_fiber *fiber)
{
    may_end = true;
    REQUIRE(write(ends[1], "x", 1) == 1);
    intptr_t result = (intptr_t)join(fiber);
    stop(runtime);
    close(epoll);
    close(ends[0]);
    close(ends[1]);
    return result;
}

SHOWN static void spin(void)
{
    for (has_begun = true; !may_end;)
        continue;
}

SHOWN static void *spinner(void *arg)
{
    spin();
    return arg;
}

TEST(a_busy_fiber_gives_exactly_its_frames)
{
    clf_fiber *fiber = begin(spinner, NULL);
    struct stack stack = capture_some(64), cut = capture_some(2);
    assert_ptr_equal(stack.fiber, fiber);
    end(fiber);
    assert_string_equal(stack.names, "spin spinner clf_fiber_main " ROOT);
    assert_true(stack.is_whole);
    assert_string_equal(cut.names, "spin spinner ");
    assert_false(cut.is_whole);
}

TEST(an_idle_worker_gives_nothing)
{
    runtime = start(1);
    struct stack stack = capture(64);
    stop(runtime);
    assert_null(stack.fiber);
    assert_int_equal(stack.depth, 0);
}

SHOWN static void *capture_self(void *stack)
{
    *(struct stack *)stack = capture(64);
    has_begun = true;
    return NULL;
}

TEST(a_fiber_can_capture_itself)
{
    struct stack stack;
    end(begin(capture_self, &stack));
    assert_string_equal(stack.names, "capture capture_self clf_fiber_main " ROOT);
    assert_true(stack.is_whole);
}

SHOWN static void *nested(clf_coro *self, void *arg)
{
    (void)self;
    spin();
    return arg;
}

SHOWN static void *resumer(void *arg)
{
    clf_coro *coro;
    REQUIRE(clf_coro_create(&coro, nested, NULL) == 0);
    clf_coro_resume(coro, NULL);
    clf_coro_destroy(coro);
    return arg;
}

TEST(a_nested_coroutine_leads_on_to_its_resumer)
{
    clf_fiber *fiber = begin(resumer, NULL);
    struct stack stack = capture_some(64);
    end(fiber);
    assert_true(HAS_IN_ORDER(stack.names, "spin nested ", ROOT));
    assert_true(HAS_IN_ORDER(stack.names, ROOT, "resumer ") && ends_at_root(&stack));
}

/* Each gives 1 once a byte comes, and not before. */

static long in_read(void)
{
    return read(ends[0], &(char){0}, 1);
}

static long in_poll(void)
{
    return poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, -1);
}

static long in_timed_poll(void)
{
    return poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, 1000 * 1000);
}

static long in_select(void)
{
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    return select(ends[0] + 1, &set, NULL, NULL, &(struct timeval){.tv_sec = 1000});
}

static long in_epoll(void)
{
    return epoll_wait(epoll, &(struct epoll_event){0}, 1, -1);
}

static long in_timed_epoll(void)
{
    return epoll_wait(epoll, &(struct epoll_event){0}, 1, 1000 * 1000);
}

static long in_timed_read(void)
{
    struct timeval limit = {.tv_sec = 1000};
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);
    return in_read();
}

static long with_the_signal_blocked(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGURG);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    long result = in_poll();
    sigpending(&set);
    return sigismember(&set, SIGURG) ? -1 : result;
}

typedef long wait_fn(void);

SHOWN static void *blocker(void *wait)
{
    has_begun = true;
    return NUMBER((*(wait_fn **)wait)());
}

TEST(a_blocked_call_goes_on_unharmed)
{
    wait_fn *waits[] = {in_read, in_poll, in_timed_poll, in_select, in_epoll};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        clf_fiber *fiber = begin(blocker, &waits[i]);
        once_blocked();
        struct stack first = capture_some(64);
        uintptr_t sp = once_blocked().sp;
        struct stack second = capture_some(64);
        assert_int_equal(once_blocked().sp, sp); /* no handlers pile up */
        assert_int_equal(end(fiber), 1);
        assert_true(HAS_IN_ORDER(first.names, "blocker clf_fiber_main ") && ends_at_root(&first));
        assert_string_equal(first.names, second.names);
    }
}

TEST(a_thread_that_would_notice_is_left_alone)
{
    wait_fn *waits[] = {in_timed_epoll, in_timed_read, with_the_signal_blocked};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        clf_fiber *fiber = begin(blocker, &waits[i]);
        once_blocked();
        struct stack stack = capture(64);
        assert_ptr_equal(stack.fiber, fiber);
        assert_int_equal(end(fiber), 1);
        assert_int_equal(stack.depth, 1);
        assert_false(stack.is_whole);
    }
}

/* Each gives 1 if it has taken its time. */

#define SPAN (40 * CLF_MILLISECOND)

static long in_sleep(void)
{
    return nanosleep(&(struct timespec){.tv_nsec = SPAN}, NULL) == 0;
}

static long in_sleep_that_counts_down(void)
{
    struct timespec left = {.tv_nsec = SPAN};
    return nanosleep(&left, &left) == 0;
}

static long in_timed_futex(void)
{
    struct timespec span = {.tv_nsec = SPAN};
    return syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &span) < 0 && errno == ETIMEDOUT;
}

/* It then stays, so that a late signal meets no other call. */
static void *sleeper(void *wait)
{
    int64_t began = clf__now();
    bool is_right = blocker(wait) && clf__now() - began >= SPAN;
    for (has_slept = true; !may_end;)
        continue;
    return NUMBER(is_right);
}

/* One that started again at each capture would never end. */
TEST(a_sleep_neither_ends_early_nor_starts_again)
{
    wait_fn *waits[] = {in_sleep, in_sleep_that_counts_down, in_timed_futex};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        has_slept = false;
        clf_fiber *fiber = begin(sleeper, &waits[i]);
        for (; !has_slept; usleep(2000))
            if (is_blocked(&(struct clf_blocked_call){0}))
                capture(1);
        assert_int_equal(end(fiber), 1);
    }
}

static atomic_uint signals_handled;

static void count_signal(int signal)
{
    (void)signal;
    signals_handled++;
}

TEST(the_programs_own_signal_still_ends_a_wait)
{
    wait_fn *wait = in_timed_poll;
    struct sigaction before, after;
    sigaction(SIGURG, &(struct sigaction){.sa_handler = count_signal}, &before);
    clf_fiber *fiber = begin(blocker, &wait);
    once_blocked();
    struct stack stack = capture_some(64);
    once_blocked();
    assert_int_equal(signals_handled, 0);
    pthread_kill(runtime->workers[0].thread, SIGURG);
    AWAIT(signals_handled);
    assert_int_equal(end(fiber), -1);
    sigaction(SIGURG, &before, &after);
    assert_true(stack.is_whole);
    assert_true(after.sa_handler == count_signal);
}

int test_capture(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_fiber_gives_exactly_its_frames),
        cmocka_unit_test(an_idle_worker_gives_nothing),
        cmocka_unit_test(a_fiber_can_capture_itself),
        cmocka_unit_test(a_nested_coroutine_leads_on_to_its_resumer),
        cmocka_unit_test(a_blocked_call_goes_on_unharmed),
        cmocka_unit_test(a_thread_that_would_notice_is_left_alone),
        cmocka_unit_test(a_sleep_neither_ends_early_nor_starts_again),
        cmocka_unit_test(the_programs_own_signal_still_ends_a_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
