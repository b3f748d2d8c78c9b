// Programs for sanitizers and Valgrind to watch: one clean, and some with a planted bug.
// Usage: PROGRAM SCENE
#include <clearfiber.h>

#include <atomic>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>
#include <vector>

#include "runtime/coro/frame.h"

namespace
{

clf_coro *create(clf_coro_fn *fn, char *stack = nullptr)
{
    clf_coro_options options = {};
    options.name = "scene";
    options.stack = stack;
    options.stack_size = CLF_STACK_SIZE_DEFAULT;
    clf_coro *coro;
    if (clf_coro_create(&coro, fn, &options) != 0)
        abort();
    return coro;
}

void finish(clf_coro *coro, void *value = nullptr)
{
    while (!clf_coro_done(coro))
        clf_coro_resume(coro, value);
    clf_coro_destroy(coro);
}

// Its array has red zones, and lies on the fake stack if ASan has one.
template <size_t size> NAMED_FRAME void with_array(void (*inside)(void *), void *arg)
{
    char array[size];
    memset(array, 1, size);
    __asm__ volatile("" : : "r"(array) : "memory");
    inside(arg);
    __asm__ volatile("" : : "r"(array) : "memory");
    if (array[size - 1] != 1)
        abort();
}

void suspend(void *self)
{
    clf_coro_suspend(static_cast<clf_coro *>(self), nullptr);
}

void *jump_and_throw(clf_coro *self, void *)
{
    jmp_buf back;
    if (!setjmp(back)) // NOLINT(cert-err52-cpp): it is what is being tested
        with_array<100>([](void *to) { longjmp(*static_cast<jmp_buf *>(to), 1); }, // NOLINT
                        &back);
    try {
        with_array<300>([](void *) { throw std::runtime_error("thrown"); }, nullptr);
    } catch (const std::exception &) {
        with_array<1000>(suspend, self);
    }
    with_array<100000>(suspend, self); // too large for a fake stack
    return nullptr;
}

void *hold_memory(clf_coro *self, void *)
{
    void *volatile memory = malloc(100);
    try {
        with_array<70000>(suspend, self);
    } catch (...) {
        free(memory);
        throw;
    }
    free(memory);
    return nullptr;
}

void *just_suspend(clf_coro *self, void *outer)
{
    with_array<70001>(suspend, outer ? outer : self);
    return nullptr;
}

void *nest_and_transfer(clf_coro *self, void *to)
{
    finish(create(just_suspend), self);
    return clf_coro_transfer(self, static_cast<clf_coro *>(to), nullptr);
}

long peak_kib()
{
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

void abandon_one(char *stack)
{
    clf_coro *abandoned = create(just_suspend, stack);
    clf_coro_resume(abandoned, nullptr);
    clf_coro_destroy(abandoned);
}

void clean()
{
    std::vector<char> own_stack(CLF_STACK_SIZE_DEFAULT);
    for (char *stack : {static_cast<char *>(nullptr), own_stack.data()}) {
        finish(create(jump_and_throw, stack));
        abandon_one(stack);

        clf_coro *unwound = create(hold_memory, stack);
        clf_coro_resume(unwound, nullptr);
        clf_coro_unwind(unwound);
        clf_coro_destroy(unwound);

        clf_coro *moved = create(jump_and_throw, stack);
        clf_coro_resume(moved, nullptr);
        std::thread([moved] { finish(moved); }).join();

        clf_coro *target = create(jump_and_throw);
        finish(create(nest_and_transfer, stack), target);
        finish(target);
    }
    memset(own_stack.data(), 0, own_stack.size());
    __asm__ volatile("" : : "r"(own_stack.data()) : "memory");
    clf_stack_trim();
}

// Memory that only a suspended stack, or the exiting coroutine's resumer, points to is no leak.
void exit_while_suspended()
{
    void *volatile held_by_resumer = malloc(100);
    clf_coro_resume(create(hold_memory), nullptr);
    finish(create([](clf_coro *, void *) -> void * { exit(0); }));
    free(held_by_resumer);
}

// Nor is what another thread's own stack points to, while that thread is in a coroutine.
void exit_while_another_thread_is_inside()
{
    static std::atomic<bool> inside;
    std::thread([] { finish(create(jump_and_throw)); }).join();
    std::thread([] {
        void *volatile held_by_resumer = malloc(100);
        __asm__ volatile("" : : "r"(&held_by_resumer) : "memory");
        finish(create([](clf_coro *, void *) -> void * {
            for (inside = true;;)
                pause();
        }));
        free(held_by_resumer);
    }).detach();
    while (!inside)
        std::this_thread::yield();
}

// With a root region for each, the leak check would outlast the limit many times over.
void exit_with_a_crowd()
{
    const rlimit cpu_seconds = {5, 5};
    setrlimit(RLIMIT_CPU, &cpu_seconds);
    for (int i = 0; i < 4000; i++) {
        clf_coro_fn *hold = [](clf_coro *self, void *) -> void * {
            void *volatile memory = malloc(100);
            clf_coro_suspend(self, nullptr);
            free(memory);
            return nullptr;
        };
        clf_coro_resume(create(hold), nullptr);
    }
}

// A destructor that runs after the library's exit handler may still use a coroutine.
void finish_during_exit()
{
    static clf_coro *late[2];
    atexit([] {
        finish(late[0]);
        clf_coro_unwind(late[1]);
        clf_coro_destroy(late[1]);
    });
    for (clf_coro *&coro : late) {
        coro = create(hold_memory);
        clf_coro_resume(coro, nullptr);
    }
}

void leak_by_abandoning()
{
    std::thread([] {
        clf_coro *coro = create(hold_memory);
        clf_coro_resume(coro, nullptr);
        clf_coro_destroy(coro);
    }).join();
}

void abandon_many()
{
    long before = 0;
    for (int i = 0; i < 2000; i++) {
        before = i == 100 ? peak_kib() : before;
        clf_coro *coro = create(jump_and_throw);
        clf_coro_resume(coro, nullptr);
        clf_coro_unwind(coro);
        clf_coro_destroy(coro);
    }
    if (peak_kib() > before + 16 * 1024)
        abort();
}

} // namespace

extern "C" {

static void (*planted)(void);

NAMED_FRAME static void third_call(void)
{
    planted();
    __asm__ volatile("");
}

NAMED_FRAME static void second_call(clf_coro *self)
{
    clf_coro_suspend(self, nullptr);
    third_call();
    __asm__ volatile("");
}

NAMED_FRAME static void *first_call(clf_coro *self, void *)
{
    second_call(self);
    return nullptr;
}

static volatile size_t past_the_end = 16;

NAMED_FRAME static void overflow_heap(void)
{
    auto *memory = static_cast<volatile char *>(malloc(16));
    memory[past_the_end] = 1;
    free(const_cast<char *>(memory));
}

NAMED_FRAME static void overflow_array(void)
{
    volatile char array[16];
    array[past_the_end] = 1;
    (void)array[0];
}

NAMED_FRAME static void overflow_stack(void)
{
    if (past_the_end)
        overflow_stack();
    __asm__ volatile("");
}

NAMED_FRAME static void race(void)
{
    static volatile long counter;
    static std::atomic<int> arrived; // relaxed, so that it orders nothing
    counter = counter + 1;
    arrived.fetch_add(1, std::memory_order_relaxed);
    while (arrived.load(std::memory_order_relaxed) < 2)
        std::this_thread::yield();
}
}

int main(int argc, char **argv)
{
    const struct {
        std::string_view name;
        void (*run)();
        int planted_on_threads;
    } scenes[] = {
        {"clean", clean, 0},
        {"exit", exit_while_suspended, 0},
        {"exit_beside", exit_while_another_thread_is_inside, 0},
        {"exit_crowd", exit_with_a_crowd, 0},
        {"exit_late", finish_during_exit, 0},
        {"leak", leak_by_abandoning, 0},
        {"many", abandon_many, 0},
        {"heap", overflow_heap, 1},
        {"array", overflow_array, 1},
        {"recursion", overflow_stack, 1},
        {"race", race, 2},
    };
    for (const auto &scene : scenes) {
        if (argc != 2 || scene.name != argv[1])
            continue;
        if (scene.planted_on_threads == 0)
            scene.run();
        planted = scene.run;
        std::thread threads[2];
        for (int i = 0; i < scene.planted_on_threads; i++)
            threads[i] = std::thread([coro = create(first_call)] { finish(coro); });
        for (int i = 0; i < scene.planted_on_threads; i++)
            threads[i].join();
        return 0;
    }
    return 2;
}
