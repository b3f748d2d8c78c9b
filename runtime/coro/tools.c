#include "coro/tools.h"

#include "base/message.h"
#include "base/own_call.h"
#include "context.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define WEAK __attribute__((weak, visibility("default")))

WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *low, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_low, size_t *old_size);
WEAK void __asan_unpoison_memory_region(const volatile void *memory, size_t size);
WEAK void __asan_handle_no_return(void);
WEAK void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **begin, void **end);
WEAK void __lsan_ignore_object(const void *pointer);
WEAK void __lsan_register_root_region(const void *memory, size_t size);
WEAK void __lsan_unregister_root_region(const void *memory, size_t size);
WEAK void *__tsan_get_current_fiber(void);
WEAK void *__tsan_create_fiber(unsigned flags);
WEAK void __tsan_destroy_fiber(void *fiber);
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags);
WEAK void __tsan_set_fiber_name(void *fiber, const char *name);
WEAK void __msan_init(void);
WEAK void __hwasan_init(void);

#define HAS_ASAN (__asan_handle_no_return != NULL)
#define HAS_LSAN (__lsan_register_root_region != NULL)
#define HAS_TSAN (__tsan_switch_to_fiber != NULL)

enum {
    VALGRIND_IS_RUNNING = 0x1001,
    VALGRIND_STACK_REGISTER = 0x1501,
    VALGRIND_STACK_DEREGISTER = 0x1502,
    VALGRIND_DISABLE_ERRORS = 0x1801,
    MEMCHECK_MAKE_UNDEFINED = 0x4d430001,
};

/* A value of `left_at`: the blocks that the stack points to have been marked as not leaked, so it
 * is no longer one of the leak checker's root regions. */
#define ALREADY_SCANNED ((const void *)1)

static CLF_THREAD_LOCAL struct clf_tool_state this_thread;
static CLF_THREAD_LOCAL struct clf_tool_stack *current, *previous;

static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;
static struct clf_list coroutines, threads;
static pthread_key_t thread_key;
static bool has_thread_key;

static uintptr_t ask_valgrind(uintptr_t request, uintptr_t first, uintptr_t second)
{
    return clf__valgrind_request((uintptr_t[6]){request, first, second});
}

bool clf__tools_include_valgrind(void)
{
    return ask_valgrind(VALGRIND_IS_RUNNING, 0, 0);
}

bool clf__tools_present(void)
{
    if (__msan_init || __hwasan_init)
        clf__fatal("%s cannot follow a change of stacks; use AddressSanitizer or Valgrind",
                   __msan_init ? "MemorySanitizer" : "HWAddressSanitizer");
    return HAS_ASAN || HAS_LSAN || HAS_TSAN || clf__tools_include_valgrind();
}

__attribute__((no_sanitize_address)) static void keep_pointees(void *const *word, const void *end)
{
    for (; (uintptr_t)word < (uintptr_t)end; word++)
        __lsan_ignore_object(*word);
}

/* ASan may keep a function's locals in a fake frame, to which its real frame points. */
__attribute__((no_sanitize_address)) static void keep_live_part(const struct clf_tool_stack *stack,
                                                                void *const *word)
{
    const char *top = (const char *)stack->low + stack->size;
    void *fake_stack = stack->asan_fake_stack, *begin, *end;
    if ((uintptr_t)word < (uintptr_t)stack->low)
        return; /* it was left from a stack that we don't know, such as a signal's */
    keep_pointees(word, top);
    for (; fake_stack && (uintptr_t)word < (uintptr_t)top; word++)
        if (__asan_addr_is_in_fake_stack(fake_stack, *word, &begin, &end))
            keep_pointees(begin, end);
}

/* The leak checker knows only the stack and the fake stack that each thread is on.
 *
 * It also reads the process's whole memory map for each root region, which takes minutes with
 * many coroutines. So we scan the suspended ones here, and they cease to be regions. Other
 * threads keep running until the check, so clf__tools_leave makes such a stack a region again
 * before it is entered. */
static void show_suspended_stacks(void)
{
    clf__own_lock(&lists_lock);
    for (struct clf_link *link = threads.first; link; link = link->next) {
        struct clf_tool_state *each = CLF_CONTAINER(link, struct clf_tool_state, for_leak_check);
        if (&each->stack == current)
            continue;
        clf__tools_set_leak_root(each->stack.low, each->stack.size, true);
        keep_live_part(&each->stack, each->stack.left_at);
    }
    for (struct clf_link *link = coroutines.first; link; link = link->next) {
        struct clf_tool_state *each = CLF_CONTAINER(link, struct clf_tool_state, for_leak_check);
        const void *left_at = each->stack.left_at;
        if (left_at &&
            atomic_compare_exchange_strong(&each->stack.left_at, &left_at, ALREADY_SCANNED)) {
            keep_live_part(&each->stack, left_at);
            clf__tools_set_leak_root(each->stack.low, each->stack.size, false);
        }
    }
    pthread_mutex_unlock(&lists_lock);
}

static void lock_lists(void)
{
    clf__own_lock(&lists_lock);
}

static void unlock_lists(void)
{
    pthread_mutex_unlock(&lists_lock);
}

static void enlist(struct clf_list *list, struct clf_tool_state *state)
{
    lock_lists();
    clf__list_append(list, &state->for_leak_check);
    unlock_lists();
}

static void delist(void *state)
{
    lock_lists();
    clf__list_remove(state == &this_thread ? &threads : &coroutines,
                     &((struct clf_tool_state *)state)->for_leak_check);
    unlock_lists();
}

static void forget_other_threads(void)
{
    threads = (struct clf_list){0};
    unlock_lists();
    if (has_thread_key && pthread_getspecific(thread_key))
        enlist(&threads, &this_thread);
}

static void prepare_for_leak_check(void)
{
    has_thread_key = pthread_key_create(&thread_key, delist) == 0;
    pthread_atfork(lock_lists, unlock_lists, forget_other_threads);
    atexit(show_suspended_stacks);
}

void clf__tools_add_stack(struct clf_tool_state *state, char *low, char *top, const char *name)
{
    size_t size = (size_t)(top - low);
    *state = (struct clf_tool_state){.stack = {.low = low, .size = size, .left_at = top},
                                     .own = &state->stack};
    state->stack.valgrind_id =
        ask_valgrind(VALGRIND_STACK_REGISTER, (uintptr_t)low, (uintptr_t)top - 1);
    if (HAS_LSAN) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        clf__own_once(&once, prepare_for_leak_check);
        clf__tools_set_leak_root(low, size, true);
        enlist(&coroutines, state);
    }
    if (HAS_TSAN) {
        state->stack.tsan_fiber = __tsan_create_fiber(0);
        __tsan_set_fiber_name(state->stack.tsan_fiber, name ? name : "coroutine");
    }
}

/* ASan frees a fake stack only when it is told that its owner leaves for good. So we report a
 * switch to the stack and a final switch back, without making either. */
static void free_fake_stack(const struct clf_tool_stack *stack)
{
    struct clf_tool_stack here;
    __sanitizer_start_switch_fiber(&here.asan_fake_stack, stack->low, stack->size);
    __sanitizer_finish_switch_fiber(stack->asan_fake_stack, &here.low, &here.size);
    __sanitizer_start_switch_fiber(NULL, here.low, here.size);
    __sanitizer_finish_switch_fiber(here.asan_fake_stack, NULL, NULL);
}

void clf__tools_remove_stack(struct clf_tool_state *state)
{
    const struct clf_tool_stack *stack = &state->stack;
    ask_valgrind(VALGRIND_STACK_DEREGISTER, stack->valgrind_id, 0);
    ask_valgrind(MEMCHECK_MAKE_UNDEFINED, (uintptr_t)stack->low, stack->size);
    if (HAS_LSAN)
        delist(state);
    if (HAS_ASAN) {
        if (stack->asan_fake_stack)
            free_fake_stack(stack);
        __asan_unpoison_memory_region(stack->low, stack->size);
    }
    if (stack->left_at != ALREADY_SCANNED)
        clf__tools_set_leak_root(stack->low, stack->size, false);
    if (HAS_TSAN)
        __tsan_destroy_fiber(stack->tsan_fiber);
}

/* Never inlined: the thread-locals' addresses must not be kept across a switch. */
__attribute__((noinline)) struct clf_tool_stack *clf__tools_leave(struct clf_tool_stack *to)
{
    struct clf_tool_stack *from = previous = current ? current : &this_thread.stack;
    current = to;
    if (HAS_LSAN) {
        from->left_at = __builtin_frame_address(0);
        if (to != &this_thread.stack && atomic_exchange(&to->left_at, NULL) == ALREADY_SCANNED)
            clf__tools_set_leak_root(to->low, to->size, true);
    }
    if (HAS_ASAN)
        __sanitizer_start_switch_fiber(&from->asan_fake_stack, to->low, to->size);
    if (HAS_TSAN) {
        from->tsan_fiber = __tsan_get_current_fiber();
        __tsan_switch_to_fiber(to->tsan_fiber, 0);
    }
    return from;
}

__attribute__((noinline)) void clf__tools_arrive(void)
{
    if (!HAS_ASAN)
        return;
    /* This is how the bounds of a thread's own stack become known. */
    bool is_threads_first = previous->size == 0;
    __sanitizer_finish_switch_fiber(current->asan_fake_stack, &previous->low, &previous->size);
    if (is_threads_first && has_thread_key && pthread_setspecific(thread_key, &this_thread) == 0)
        enlist(&threads, &this_thread);
}

void clf__tools_before_unwind(void)
{
    if (HAS_ASAN)
        __asan_handle_no_return();
}

void clf__tools_set_leak_root(const void *memory, size_t size, bool is_root)
{
    if (HAS_LSAN)
        (is_root ? __lsan_register_root_region : __lsan_unregister_root_region)(memory, size);
}

void clf__tools_overlook_reads(bool overlook)
{
    ask_valgrind(VALGRIND_DISABLE_ERRORS, overlook ? 1 : UINTPTR_MAX, 0);
}
