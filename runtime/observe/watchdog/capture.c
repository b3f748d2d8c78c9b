/* The requesting thread sends the worker SIGURG, and the worker unwinds itself in the handler. It
 * uses CFI, since libc has no frame pointers.
 *
 * A worker that is blocked in a system call is sent the signal at once, and its call is resumed
 * afterwards (blocked.h). A worker that is running might enter any call before the signal arrived.
 * So it gets the signal from a timer on its CPU clock instead, which the kernel fires only on the
 * way back to user mode. The handler is installed only for the duration of a request, and writes
 * only to `request`, so a signal that arrives late does no harm.
 *
 * libgcc's unwinder takes a lock in a static program, or once any frames have been registered, and
 * the signal may find the worker holding it. Unwinding would then deadlock. So the handler first
 * pauses, while the requester runs the unwinder itself to prove that the lock is free. If the
 * requester does not get through in time, the handler declines, and the request is made again. */
#include "observe/watchdog/capture.h"

#include "base/clock.h"
#include "base/futex.h"
#include "base/signals.h"
#include "coro/coro.h"
#include "observe/walk.h"
#include "observe/watchdog/blocked.h"
#include "sched/turn.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

/* Timeouts are counted in polls and not by the clock, so that any time for which the process is
 * stopped does not count. */
enum {
    POLL_INTERVAL_NS = CLF_MILLISECOND,
    POLLS_MAX = 2000,
    FAILED_POLLS_MAX = 20,
    NO_TIMER = -1,
    ATTEMPTS_MAX = 24,
    NAP_NS = 50 * 1000,
    NAPS_MIN = 40,
    NAPS_MAX = 2560,
    LANDING_DEPTH = 3, /* the thrower, libgcc's uw_install_context_1, and memcpy */
};

/* The values of `request.stage`. Any other value is the id of the thread whose stack is wanted. */
enum {
    IDLE = 0,
    PAUSED = INT32_MAX - 3,
    DECLINED = INT32_MAX - 2,
    ANSWERING = INT32_MAX - 1,
    ANSWERED = INT32_MAX,
};

struct capture {
    const clf_fiber *fiber;
    uintptr_t *frames;
    size_t capacity, count;
    bool is_whole;
    bool may_be_landing; /* it may be landing an exception, so the frames stop short */
};

/* The request in progress. There is one at a time, since the requester holds clf__runtimes_lock. */
static struct {
    _Atomic uint32_t stage;
    uint32_t forks;
    bool came_late;        /* the handler had already declined when the requester checked */
    _Atomic unsigned naps; /* the longest that the handler pauses, in units of NAP_NS */
    struct clf_blocked_call call;
    struct capture answer;
    uintptr_t frames[CLF_CAPTURE_DEPTH_MAX];
} request;

static struct sigaction programs_action;

struct unwinding {
    struct capture *capture;
    uintptr_t first_pc;
    uintptr_t owner; /* the coroutine whose root was reached */
};

/* To land an exception, these functions overwrite their own saved registers and return address, so
 * their callers cannot be found reliably. */
static bool is_thrower(uintptr_t function)
{
    return function == (uintptr_t)_Unwind_RaiseException || function == (uintptr_t)_Unwind_Resume ||
           function == (uintptr_t)_Unwind_Resume_or_Rethrow ||
           function == (uintptr_t)_Unwind_ForcedUnwind;
}

static _Unwind_Reason_Code keep_frame(struct _Unwind_Context *context, void *argument)
{
    struct unwinding *unwinding = argument;
    struct capture *capture = unwinding->capture;
    int is_exact;
    uintptr_t pc = clf__strip_signature(_Unwind_GetIPInfo(context, &is_exact));
    if (capture->count == 0 && pc != unwinding->first_pc)
        return _URC_NO_REASON;
    if (pc == 0) { /* the end of the thread's own stack: it is entering or leaving the fiber */
        *capture = (struct capture){0};
        return _URC_END_OF_STACK;
    }
    if (capture->count == capture->capacity)
        return _URC_END_OF_STACK;
    capture->frames[capture->count++] = is_exact ? pc + 1 : pc;
    if (capture->count <= LANDING_DEPTH && is_thrower(_Unwind_GetRegionStart(context))) {
        capture->may_be_landing = true;
        return _URC_END_OF_STACK;
    }
    if (!clf__is_root_address(pc))
        return _URC_NO_REASON;
    /* The root's stack pointer is at its own frame record. */
    unwinding->owner = _Unwind_GetCFA(context) - offsetof(struct clf_root_frame, root) +
                       sizeof(struct clf_root_frame);
    return _URC_END_OF_STACK;
}

static void unwind_self(struct capture *capture, uintptr_t first_pc, uintptr_t sp)
{
    struct unwinding unwinding = {capture, first_pc, 0};
    if (!(capture->fiber = clf__fiber_at_sp(sp)))
        return;
    _Unwind_Backtrace(keep_frame, &unwinding);
    if (unwinding.owner)
        capture->count +=
            clf__walk_resumers((const clf_coro *)unwinding.owner, capture->fiber->coro,
                               capture->frames + capture->count, capture->capacity - capture->count,
                               &capture->is_whole);
}

/* Pauses the handler until the requester lets it unwind. Returns false if it gave up waiting. It
 * sleeps by ppoll, because other timed waits can overwrite what the kernel keeps for
 * restart_syscall. */
static bool wait_for_permission(void)
{
    clf__futex_wake(&request.stage);
    for (unsigned naps = request.naps; naps > 0 && request.stage == PAUSED; naps--)
        clf__system_call(SYS_ppoll, 0, 0, (long)&(struct timespec){.tv_nsec = NAP_NS}, 0, 0, 0);
    return !atomic_compare_exchange_strong(&request.stage, &(uint32_t){PAUSED}, DECLINED);
}

static void answer(const ucontext_t *context)
{
    uint32_t asked = (uint32_t)gettid();
    if (!atomic_compare_exchange_strong(&request.stage, &asked, PAUSED) || !wait_for_permission())
        return;
    request.answer = (struct capture){.frames = request.frames, .capacity = CLF_CAPTURE_DEPTH_MAX};
    unwind_self(&request.answer, clf__interrupted_pc(context), clf__interrupted_sp(context));
    request.stage = ANSWERED;
    clf__futex_wake(&request.stage);
}

static bool program_has_handler(void)
{
    return programs_action.sa_handler != SIG_DFL && programs_action.sa_handler != SIG_IGN;
}

static void clf_capture_handler(int signal, siginfo_t *info, void *context)
{
    if ((info->si_code == SI_QUEUE || info->si_code == SI_TIMER) && info->si_ptr == &request) {
        int programs_errno = errno;
        struct clf_blocked_call call = request.call;
        clf__blocked_rejoin(&call, context);
        do
            answer(context);
        while (!clf__blocked_resume(&call, context));
        errno = programs_errno;
    } else if (program_has_handler() && (programs_action.sa_flags & SA_SIGINFO)) {
        programs_action.sa_sigaction(signal, info, context);
    } else if (program_has_handler()) {
        programs_action.sa_handler(signal);
    }
}

static _Unwind_Reason_Code stop_at_once(struct _Unwind_Context *context, void *argument)
{
    (void)context, (void)argument;
    return _URC_END_OF_STACK;
}

/* Takes and releases the locks that the handler's unwinding will need, and makes the allocations of
 * the unwinder's first use. */
static void pass_through_unwinder(void)
{
    _Unwind_Backtrace(stop_at_once, NULL);
}

static void install_handler(void)
{
    struct sigaction current, ours = {.sa_sigaction = clf_capture_handler,
                                      .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGURG, NULL, &current);
    if (current.sa_sigaction == clf_capture_handler)
        return;
    programs_action = current;
    clf__fill_with_asynchronous_signals(&ours.sa_mask);
    sigaction(SIGURG, &ours, NULL);
}

static void remove_handler(void)
{
    struct sigaction current;
    if (sigaction(SIGURG, NULL, &current) == 0 && current.sa_sigaction == clf_capture_handler)
        sigaction(SIGURG, &programs_action, NULL);
}

static bool signal_now(pid_t tid)
{
    siginfo_t info = {.si_signo = SIGURG, .si_code = SI_QUEUE};
    info.si_pid = getpid();
    info.si_ptr = &request;
    return syscall(SYS_rt_tgsigqueueinfo, info.si_pid, tid, SIGURG, &info) == 0;
}

#ifndef sigev_notify_thread_id /* glibc before 2.41 */
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Returns the timer, or NO_TIMER. It makes the system calls directly, since libc's functions need a
 * pthread_t, and before glibc 2.34 librt too. */
static int signal_at_next_tick(pid_t tid)
{
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGURG, .sigev_value.sival_ptr = &request};
    event.sigev_notify_thread_id = tid;
    int timer;
    if (syscall(SYS_timer_create, clf__thread_cpu_clock(tid), &event, &timer) != 0)
        return NO_TIMER;
    syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
    return timer;
}

static void drop_timer(int *timer)
{
    if (*timer != NO_TIMER)
        syscall(SYS_timer_delete, *timer);
    *timer = NO_TIMER;
}

/* Returns true if it sent the signal directly, and not by a timer. It stops early once the handler
 * has taken the request, or the worker is no longer running a fiber. */
static bool send_signal(const struct clf_worker *worker, struct clf_blocked_call *call)
{
    int timer = NO_TIMER;
    bool was_sent = false;
    uint32_t asked = (uint32_t)worker->tid;
    for (unsigned polls = 0, failed = 0; polls < POLLS_MAX && failed < FAILED_POLLS_MAX &&
                                         request.stage == asked && clf__running_on(worker);
         polls++) {
        enum clf_thread_state state = clf__blocked_inspect(worker->tid, SIGURG, call);
        if (state == CLF_THREAD_WAITS) {
            drop_timer(&timer);
            install_handler();
            /* Check again, since a short call could have ended during those two steps. */
            state = clf__blocked_inspect(worker->tid, SIGURG, call);
        }
        if (state == CLF_THREAD_WAITS && request.stage == asked) {
            request.call = *call;
            request.naps = NAPS_MAX; /* it is blocked anyway, so a long pause costs nothing */
            was_sent = signal_now(worker->tid);
            break;
        }
        if (state != CLF_THREAD_REFUSES && timer == NO_TIMER) {
            install_handler();
            timer = signal_at_next_tick(worker->tid);
        }
        failed += state != CLF_THREAD_RUNS || timer == NO_TIMER;
        clf__futex_wait(&request.stage, asked, clf__now() + POLL_INTERVAL_NS);
    }
    drop_timer(&timer);
    return was_sent;
}

static void wait_while_stage_is(uint32_t stage)
{
    for (unsigned polls = 0; polls < POLLS_MAX && request.stage == stage; polls++)
        clf__futex_wait(&request.stage, stage, clf__now() + POLL_INTERVAL_NS);
}

/* Returns whether the worker has answered. If not, `call` is where it was last seen. */
static bool ask(const struct clf_worker *worker, struct clf_blocked_call *call)
{
    uint32_t asked = (uint32_t)worker->tid;
    request.forks = clf__forks;
    request.call = (struct clf_blocked_call){0};
    request.stage = asked;
    bool was_sent = send_signal(worker, call);
    if (was_sent)
        wait_while_stage_is(asked);
    bool is_withdrawn = atomic_compare_exchange_strong(&request.stage, &asked, IDLE);
    request.came_late = request.stage == DECLINED;
    if (request.stage == PAUSED) {
        pass_through_unwinder();
        atomic_compare_exchange_strong(&request.stage, &(uint32_t){PAUSED}, ANSWERING);
    }
    if (!is_withdrawn) /* the last poll may have seen a call of the handler's own */
        *call = (struct clf_blocked_call){0};
    wait_while_stage_is(ANSWERING);
    /* If our signal may still arrive, keep our handler, so that the program's does not get it. If
     * the program has no handler, the signal is ignored anyway. */
    if (!(is_withdrawn && was_sent && program_has_handler()))
        remove_handler();
    return request.stage == ANSWERED;
}

static bool ask_with_retries(const struct clf_worker *worker, struct clf_blocked_call *call)
{
    pass_through_unwinder(); /* its first use is slow, so get that done before the worker waits */
    for (unsigned attempt = 1, naps = NAPS_MIN;; attempt++) {
        request.naps = naps;
        bool has_answer = ask(worker, call);
        bool must_retry = has_answer ? request.answer.may_be_landing : request.stage == DECLINED;
        if (!must_retry || attempt == ATTEMPTS_MAX)
            return has_answer;
        if (request.came_late && naps < NAPS_MAX)
            naps *= 2;
    }
}

static void capture_other(const struct clf_worker *worker, struct capture *capture)
{
    struct clf_blocked_call call = {0};
    uint64_t switches = worker->switches;
    /* A handler that an earlier requester gave up on may still be writing its answer. */
    bool is_free = request.stage != ANSWERING || request.forks != clf__forks;
    if (is_free && ask_with_retries(worker, &call)) {
        const struct capture *got = &request.answer;
        capture->fiber = got->fiber;
        capture->count = got->count < capture->capacity ? got->count : capture->capacity;
        capture->is_whole = got->is_whole && capture->count == got->count;
        for (size_t i = 0; i < capture->count; i++)
            capture->frames[i] = request.frames[i];
    } else if ((capture->fiber = clf__running_on(worker)) && call.pc && capture->capacity > 0 &&
               worker->switches == switches) {
        capture->frames[capture->count++] = call.pc; /* just after the call's instruction */
    }
}

__attribute__((noinline)) size_t clf__capture_running(struct clf_worker *worker,
                                                      const clf_fiber **fiber, uintptr_t *frames,
                                                      size_t capacity, bool *is_whole)
{
    int callers_errno = errno;
    struct capture capture = {.frames = frames, .capacity = capacity};
    if (worker->tid == gettid())
        unwind_self(&capture, clf__strip_signature((uintptr_t)CLF_CALLER), 0);
    else if (clf__running_on(worker))
        capture_other(worker, &capture);
    *fiber = capture.fiber;
    *is_whole = capture.is_whole;
    errno = callers_errno;
    return capture.count;
}
