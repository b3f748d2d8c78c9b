/* Scenes in which a handler that allocated, or took the loader's lock, would hang or crash. */
#include "subject.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define EACH_MILLISECONDS 250

static void run_plugin(const char *name, long milliseconds)
{
    void *plugin = dlopen(name, RTLD_NOW);
    REQUIRE(plugin);
    ((void (*)(long))dlsym(plugin, "run"))(milliseconds);
    REQUIRE(dlclose(plugin) == 0);
}

FRAME static void use_first(void)
{
    run_plugin("libsampler_first.so", 100);
}

FRAME static void use_second(void)
{
    run_plugin("libsampler_second.so", 100);
}

void plugins(void)
{
    use_first();
    use_second();
}

static void *loading(void *unused)
{
    FOR_CPU_TIME(EACH_MILLISECONDS)
    {
        run_plugin("libsampler_first.so", 0);
        run_plugin("libsampler_second.so", 0);
    }
    return unused;
}

static void *allocating(void *unused)
{
    FOR_CPU_TIME(EACH_MILLISECONDS)
    {
        for (size_t i = 0; i < 1000; i++) {
            void *volatile block = malloc(2000 + 64 * i); /* too large for the lock-free cache */
            free(block);
        }
    }
    return unused;
}

static void *nothing(void *unused)
{
    return unused;
}

static void *multiplying(void *unused)
{
    for (int i = 0; i < 60; i++) {
        pthread_t thread;
        int status;
        REQUIRE(pthread_create(&thread, NULL, nothing, NULL) == 0);
        if (fork() == 0) {
            spin(2);
            _exit(0);
        }
        REQUIRE(setgid(getgid()) == 0); /* glibc signals every thread */
        REQUIRE(wait(&status) > 0 && status == 0);
        pthread_join(thread, NULL);
    }
    return unused;
}

static void *beside_the_lock(void *unused)
{
    spin(100);
    return unused;
}

/* Holds the loader's lock while another thread is sampled, so a handler that wants it must hang. */
static int hold_loader(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size;
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, beside_the_lock, unused) == 0);
    pthread_join(thread, NULL);
    return 1;
}

void stress(void)
{
    void *(*const jobs[])(void *) = {loading, loading, allocating, allocating, multiplying};
    pthread_t threads[sizeof jobs / sizeof *jobs];
    dl_iterate_phdr(hold_loader, NULL);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        REQUIRE(pthread_create(&threads[i], NULL, jobs[i], NULL) == 0);
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        pthread_join(threads[i], NULL);
}
