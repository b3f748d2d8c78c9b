#include "coro/tools.h"

#include "context.h"
#include "stack/support.h"

#include <pthread.h>
#include <stdlib.h>

#define WEAK __attribute__((weak, visibility("default")))

WEAK void __sanitizer_start_switch_fiber(void **fake_stack, const void *low, size_t size);
WEAK void __sanitizer_finish_switch_fiber(void *fake_stack, const void **old_low, size_t *old_size);
WEAK void __asan_unpoison_memory_region(const volatile void *memory, size_t size);
WEAK void __asan_handle_no_return(void);
WEAK void *__asan_addr_is_in_fake_stack(void *fake_stack, void *address, void **begin, void **end);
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

static CLF_THREAD_LOCAL struct clf_tool_stack thread_stack, *current, *previous;
static CLF_THREAD_LOCAL const void *thread_stack_left_at;

static pthread_mutex_t asan_list_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, clf_tool_state) asan_list;

static uintptr_t ask_valgrind(uintptr_t request, uintptr_t first, uintptr_t second)
{
    return clf__valgrind_request((uintptr_t[6]){request, first, second});
}

bool clf__tools_present(void)
{
    if (__msan_init || __hwasan_init)
        clf__fatal("%s cannot follow a change of stacks; use AddressSanitizer or Valgrind",
                   __msan_init ? "MemorySanitizer" : "HWAddressSanitizer");
    return HAS_ASAN || HAS_LSAN || HAS_TSAN || ask_valgrind(VALGRIND_IS_RUNNING, 0, 0);
}

/* ASan may keep a function's locals in a fake frame, to which its real frame points. */
static void show_fake_frames(const struct clf_tool_stack *stack, const void *from)
{
    void *const *word = (void *const *)(((uintptr_t)from + 7) & ~(uintptr_t)7);
    void *begin, *end;
    for (; stack->asan_fake_stack && (uintptr_t)word < (uintptr_t)stack->low + stack->size; word++)
        if (__asan_addr_is_in_fake_stack(stack->asan_fake_stack, *word, &begin, &end))
            __lsan_register_root_region(begin, (size_t)((char *)end - (char *)begin));
}

/* The leak checker knows only the stack and the fake stack that each thread is on. */
static void show_suspended_stacks(void)
{
    if (current && current != &thread_stack) {
        __lsan_register_root_region(thread_stack.low, thread_stack.size);
        show_fake_frames(&thread_stack, thread_stack_left_at);
    }
    pthread_mutex_lock(&asan_list_lock);
    for (struct clf_tool_state *each = LIST_FIRST(&asan_list); each;
         each = LIST_NEXT(each, under_asan))
        show_fake_frames(&each->stack, each->stack.low);
    pthread_mutex_unlock(&asan_list_lock);
}

static void prepare_for_leak_check(void)
{
    atexit(show_suspended_stacks);
}

void clf__tools_add_stack(struct clf_tool_state *state, char *low, char *top, const char *name)
{
    size_t size = (size_t)(top - low);
    *state = (struct clf_tool_state){.stack = {.low = low, .size = size}, .own = &state->stack};
    state->valgrind_id = ask_valgrind(VALGRIND_STACK_REGISTER, (uintptr_t)low, (uintptr_t)top - 1);
    clf__tools_set_leak_root(low, size, true);
    if (HAS_ASAN && HAS_LSAN) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, prepare_for_leak_check);
        pthread_mutex_lock(&asan_list_lock);
        LIST_INSERT_HEAD(&asan_list, state, under_asan);
        pthread_mutex_unlock(&asan_list_lock);
    }
    if (HAS_TSAN) {
        state->stack.tsan_fiber = __tsan_create_fiber(0);
        __tsan_set_fiber_name(state->stack.tsan_fiber, name ? name : "coroutine");
    }
}

/* ASan frees a fake stack only when its owner leaves for good, so we act out a last visit. */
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
    ask_valgrind(VALGRIND_STACK_DEREGISTER, state->valgrind_id, 0);
    ask_valgrind(MEMCHECK_MAKE_UNDEFINED, (uintptr_t)stack->low, stack->size);
    if (HAS_ASAN && HAS_LSAN) {
        pthread_mutex_lock(&asan_list_lock);
        LIST_REMOVE(state, under_asan);
        pthread_mutex_unlock(&asan_list_lock);
    }
    if (HAS_ASAN) {
        if (stack->asan_fake_stack)
            free_fake_stack(stack);
        __asan_unpoison_memory_region(stack->low, stack->size);
    }
    clf__tools_set_leak_root(stack->low, stack->size, false);
    if (HAS_TSAN)
        __tsan_destroy_fiber(stack->tsan_fiber);
}

/* Never inlined: the thread-locals' addresses must not be kept across a switch. */
__attribute__((noinline)) struct clf_tool_stack *clf__tools_leave(struct clf_tool_stack *to)
{
    struct clf_tool_stack *from = previous = current ? current : &thread_stack;
    current = to;
    if (from == &thread_stack)
        thread_stack_left_at = __builtin_frame_address(0);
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
    /* This is how the bounds of a thread's own stack become known. */
    if (HAS_ASAN)
        __sanitizer_finish_switch_fiber(current->asan_fake_stack, &previous->low, &previous->size);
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
