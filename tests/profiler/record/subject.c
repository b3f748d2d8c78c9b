/* The program that the recorder's tests record. The first argument names a scene. */
#include "profiler/fixtures/fixture.h"

#include <clearfiber.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)

static char **arguments;

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static OPAQUE void burn(int milliseconds)
{
    int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + milliseconds * MILLISECOND;
    while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
        spin(100000);
}

static void wait_for(const char *path)
{
    while (access(path, F_OK) != 0)
        usleep(10000);
}

static OPAQUE int compare(const void *left, const void *right)
{
    int order = strcmp(*(char *const *)left, *(char *const *)right);
    KEEP_FRAME();
    return order;
}

/* Goes through libc, which may keep data in the frame pointer, and comes back. */
static OPAQUE void sort_texts(void)
{
    char *texts[500];
    for (unsigned i = 0; i < 500; i++)
        if (asprintf(&texts[i], "text %u", i * 7919 % 500) < 0)
            abort();
    qsort(texts, 500, sizeof *texts, compare);
    for (unsigned i = 0; i < 500; i++)
        free(texts[i]);
    KEEP_FRAME();
}

static OPAQUE void ask_the_time(void)
{
    for (int i = 0; i < 2000; i++)
        read_clock(CLOCK_MONOTONIC);
    KEEP_FRAME();
}

/* The secret is on the stack, where a frame-pointer walk that goes astray would also find it. */
static OPAQUE void known(void)
{
    char secret[64];
    for (size_t i = 0; i < sizeof secret; i++)
        secret[i] = "hunter2!"[i % 8];
    __asm__ volatile("" : : "r"(secret) : "memory");
    for (int round = 0; round < 100 || running(); round++) { /* an emulator starts slowly */
        sort_texts();
        ask_the_time();
    }
    KEEP_FRAME();
}

/* Each level has 1 KiB, and a function of its own at every other level. */
static OPAQUE void odd_level(int depth);
static OPAQUE void even_level(int depth)
{
    char local[1024];
    __asm__ volatile("" : : "r"(memset(local, depth, sizeof local)) : "memory");
    if (depth > 0)
        odd_level(depth - 1);
    else
        burn(60);
    KEEP_FRAME();
}

static OPAQUE void odd_level(int depth)
{
    even_level(depth - 1);
    KEEP_FRAME();
}

static OPAQUE void *deep_fiber(void *unused)
{
    clf_set_label("deep");
    even_level((int)strtol(arguments[0], NULL, 10));
    return unused;
}

static OPAQUE void *labelled_fiber(void *label)
{
    clf_set_label(label);
    burn(40);
    return NULL;
}

static void run_labelled(const char *label)
{
    clf_run(labelled_fiber, (void *)(uintptr_t)label, NULL, &(clf_options){.workers = 1});
}

static void remove_map(void)
{
    char path[40];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    unlink(path);
}

/* A master that sleeps, and two workers that each give the next label another name. */
static void prefork(void)
{
    run_labelled("master");
    for (int i = 0; i < 2; i++) {
        if (fork() != 0)
            continue;
        alarm(300);
        while (access("stop", F_OK) != 0)
            run_labelled(i ? "second worker" : "first worker");
        remove_map();
        _exit(0);
    }
    mkdir("ready", 0700);
    while (wait(NULL) > 0)
        continue;
    remove_map();
}

static void serve(void)
{
    mkdir("ready", 0700);
    while (access("stop", F_OK) != 0)
        run_labelled("GET /users");
    remove_map();
}

/* Its second label is in the map file only for a moment. */
static void relabel(void)
{
    mkdir("ready", 0700);
    while (access("stop", F_OK) != 0)
        run_labelled("early");
    mkdir("resting", 0700);
    wait_for("go");
    run_labelled("fleeting");
    remove_map();
}

/* The library writes the file anew only for a new label. */
static OPAQUE void *mapless_fiber(void *unused)
{
    clf_set_label("mapless");
    remove_map();
    mkdir("ready", 0700);
    while (access("stop", F_OK) != 0)
        burn(5);
    return unused;
}

/* Maps one file as code under so many names, between two spells of work. */
static OPAQUE void churn(void)
{
    char name[32] = "code", next[32];
    mkdir("ready", 0700);
    while (access("go", F_OK) != 0)
        burn(5);
    for (long i = strtol(arguments[0], NULL, 10); i > 0; i--) {
        snprintf(next, sizeof next, "code%ld", i);
        int fd = rename(name, next) == 0 ? open(next, O_RDONLY | O_CLOEXEC) : -1;
        void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
        if (code == MAP_FAILED || munmap(code, 1) != 0 || close(fd) != 0)
            abort();
        memcpy(name, next, sizeof name);
    }
    while (access("stop", F_OK) != 0)
        sort_texts();
    KEEP_FRAME();
}

static pthread_barrier_t gate;

static OPAQUE void *one_of_many(void *unused)
{
    pthread_barrier_wait(&gate);
    burn(6);
    return unused;
}

static void many_threads(void)
{
    pthread_t threads[60];
    pthread_barrier_init(&gate, NULL, 61);
    for (int i = 0; i < 60; i++)
        if (pthread_create(&threads[i], NULL, one_of_many, NULL) != 0)
            abort();
    mkdir("ready", 0700);
    wait_for("go");
    pthread_barrier_wait(&gate);
    for (int i = 0; i < 60; i++)
        pthread_join(threads[i], NULL);
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

/* Its threads make attaching slow, and it starts programs until that is over. The last 30 stay. */
static void spawns(char *program)
{
    pthread_t thread;
    pid_t children[30] = {0};
    for (int i = 0; i < 200; i++)
        if (pthread_create(&thread, NULL, sleep_on, NULL) != 0)
            abort();
    for (int i = 0; i < 30 || access("out", F_OK) != 0; i++) {
        pid_t *child = &children[i % 30];
        if (*child && kill(*child, SIGKILL) == 0)
            waitpid(*child, NULL, 0);
        if (posix_spawn(child, program, NULL, NULL, (char *[]){program, (char[]){"late"}, NULL},
                        environ) != 0)
            abort();
        if (i == 29)
            mkdir("ready", 0700);
        usleep(2000);
    }
    mkdir("settled", 0700);
    while (wait(NULL) > 0)
        continue;
}

static OPAQUE void late(void)
{
    wait_for("go");
    burn(8);
    KEEP_FRAME();
}

/* Each argument is a library, and they are loaded in turn at the same address. */
static OPAQUE void plugins(void)
{
    for (; *arguments; arguments++) {
        void *library = dlopen(*arguments, RTLD_NOW);
        void (*work)(void (*)(int)) = NULL;
        if (!library || !(*(void **)&work = dlsym(library, "work")))
            abort();
        work(burn);
        dlclose(library);
    }
}

static OPAQUE int64_t slow_wait(void)
{
    int64_t start = read_clock(CLOCK_MONOTONIC);
    usleep(150000);
    return read_clock(CLOCK_MONOTONIC) - start;
}

static OPAQUE void quick_wait(void)
{
    usleep(100);
    KEEP_FRAME();
}

/* Prints the nanoseconds that its slow waits took. It is also preempted, by a child on its CPU. */
static void sleeps(void)
{
    int64_t slept = 0;
    for (int i = 0; i < 2; i++) {
        slept += slow_wait();
        for (int j = 0; j < 20; j++)
            quick_wait();
    }
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pid_t child = fork();
    burn(40);
    if (child == 0)
        _exit(0);
    wait(NULL);
    printf("%lld\n", (long long)slept);
}

static OPAQUE void *blocking_fiber(void *unused)
{
    clf_set_label("careless");
    slow_wait();
    clf_sleep(clf_after(100 * MILLISECOND));
    return unused;
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    arguments = argv + 2;
    alarm(300); /* in case the test is killed first */
    if (!strcmp(scene, "known"))
        known();
    else if (!strcmp(scene, "deep"))
        clf_run(deep_fiber, NULL, NULL, NULL);
    else if (!strcmp(scene, "brief"))
        burn(4);
    else if (!strcmp(scene, "prefork"))
        prefork();
    else if (!strcmp(scene, "serve"))
        serve();
    else if (!strcmp(scene, "relabel"))
        relabel();
    else if (!strcmp(scene, "mapless"))
        clf_run(mapless_fiber, NULL, NULL, NULL);
    else if (!strcmp(scene, "churn"))
        churn();
    else if (!strcmp(scene, "threads"))
        many_threads();
    else if (!strcmp(scene, "spawns"))
        spawns(argv[0]);
    else if (!strcmp(scene, "late"))
        late();
    else if (!strcmp(scene, "plugins"))
        plugins();
    else if (!strcmp(scene, "sleeps"))
        sleeps();
    else if (!strcmp(scene, "blocking"))
        clf_run(blocking_fiber, NULL, NULL, &(clf_options){.workers = 2});
    else
        return 2;
    return 0;
}
