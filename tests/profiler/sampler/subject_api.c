/* Opens the library late, so its wrappers are not in use and it must search for threads. */
#include "subject.h"

#include <clearfiber/sampler.h>

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_barrier_t started;

static void *older_thread(void *unused)
{
    pthread_barrier_wait(&started);
    spin(100);
    return unused;
}

static void *newer_thread(void *unused)
{
    spin(600);
    return unused;
}

FRAME static void while_off(void)
{
    spin(30);
}

FRAME static void second_time(void)
{
    spin(100);
}

static void programs_handler(int number)
{
    (void)number;
}

static long data_bytes(void)
{
    char line[256] = "";
    FILE *status = fopen("/proc/self/status", "re");
    REQUIRE(status);
    while (strncmp(line, "VmData:", 7) != 0)
        REQUIRE(fgets(line, sizeof line, status));
    fclose(status);
    return strtol(line + 7, NULL, 10) << 10;
}

void api(void)
{
    pthread_t older, newer;
    pthread_barrier_init(&started, NULL, 2);
    REQUIRE(pthread_create(&older, NULL, older_thread, NULL) == 0);
    void *library = dlopen(getenv("SAMPLER"), RTLD_NOW);
    REQUIRE(library);
    __typeof__(clf_sampler_start_sized) *start = dlsym(library, "clf_sampler_start_sized");
    __typeof__(clf_sampler_stop) *stop = dlsym(library, "clf_sampler_stop");

    const size_t size = sizeof(clf_sampler_options);
    clf_sampler_options grown[2] = {{0}, {.frequency = 1}};
    signal(SIGUSR1, programs_handler);
    REQUIRE(stop() == -ESRCH);

    /* A first start that cannot load libunwind must not doom the later ones. */
    struct rlimit files;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, files.rlim_max}) == 0);
    REQUIRE(start("out", NULL, 0) < 0);
    REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);

    REQUIRE(start("out", grown, sizeof grown) == -E2BIG);
    REQUIRE(start("out", &(clf_sampler_options){.flags = 1 << 9}, size) == -EINVAL);
    REQUIRE(start("out", &(clf_sampler_options){.signal = SIGUSR1}, size) == -EBUSY);
    REQUIRE(start("out", &(clf_sampler_options){.signal = SIGABRT}, size) == -EINVAL);
    REQUIRE(start("out", &(clf_sampler_options){.signal = SIGSEGV}, size) == -EINVAL);
    REQUIRE(start("absent/out", NULL, 0) == -ENOENT);
    REQUIRE(start("notes", &(clf_sampler_options){.flags = CLF_SAMPLER_APPEND}, size) == -EBADMSG);

    /* A stop frees what the samples needed, but for libunwind's few pages. */
    REQUIRE(start("out", &(clf_sampler_options){.frequency = 1}, size) == 0 && stop() == 0);
    long before = data_bytes();
    REQUIRE(start("out", NULL, 0) == 0);
    spin(50);
    REQUIRE(stop() == 0 && data_bytes() - before <= 16 * sysconf(_SC_PAGESIZE));

    REQUIRE(start("out", NULL, 0) == 0);
    REQUIRE(start("out", NULL, 0) == -EALREADY);
    REQUIRE(pthread_create(&newer, NULL, newer_thread, NULL) == 0);
    pthread_barrier_wait(&started);
    int status;
    if (fork() == 0)
        _exit(stop() != -ESRCH);
    REQUIRE(wait(&status) > 0 && status == 0);
    pthread_join(older, NULL);
    pthread_join(newer, NULL);
    REQUIRE(stop() == 0);
    while_off();

    /* This one is ended by exit, after the program has closed the library and its descriptor. */
    REQUIRE(start("out", &(clf_sampler_options){.flags = CLF_SAMPLER_APPEND}, size) == 0);
    dlclose(library);
    closefrom(3);
    second_time();
}
