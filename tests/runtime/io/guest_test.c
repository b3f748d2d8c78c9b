/* What a thread that has called clf_run is left with. */
#include "runtime/io/io.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>

static int count_ring_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    int count = 0;
    REQUIRE(maps);
    for (char line[512]; fgets(line, sizeof line, maps);)
        count += strstr(line, "[io_uring]") != NULL;
    fclose(maps);
    return count;
}

/* The worker sleeps in the ring, which then polls the epoll set too. */
static void use_a_file(void)
{
    int file = open_scratch();
    char byte = 0;
    REQUIRE(clf_pwrite(file, "x", 1, 0, CLF_FOREVER) == 1 && clf_fsync(file, CLF_FOREVER) == 0);
    REQUIRE(clf_pread(file, &byte, 1, 0, CLF_FOREVER) == 1 && byte == 'x');
    EQUAL(close(file), 0);
    struct ends ends = open_ends(UNIX);
    clf_fiber *reader = once_parked(spawn(read_a_byte, RESULT(ends.in)));
    REQUIRE(write_a_byte(RESULT(ends.out)) && result_of(reader) == 1);
    close_ends(ends);
}

THREAD_TEST(nothing_interrupts_the_caller_afterwards)
{
    int set = epoll_create1(0);
    for (int i = 0; i < 2; i++) {
        run_body(1, use_a_file);
        EQUAL(epoll_wait(set, &(struct epoll_event){0}, 1, 80), 0);
    }
}

static void *run_often(void *arg)
{
    int descriptors = count_descriptors(false);
    run_body(2, use_a_file);
    int mappings = count_ring_mappings();
    for (int i = 0; i < 20; i++) /* more than a thread can register */
        run_body(1, use_a_file);
    EQUAL(count_ring_mappings(), mappings);
    EQUAL(count_descriptors(false), descriptors);
    return arg;
}

THREAD_TEST(a_threads_ring_is_reused_and_ends_with_it)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, run_often, NULL) == 0 && pthread_join(thread, NULL) == 0);
    EQUAL(count_ring_mappings(), 0);
}

THREAD_TEST(the_child_of_a_fork_makes_a_ring_of_its_own)
{
    int status;
    run_body(1, use_a_file);
    pid_t child = fork();
    if (child == 0) {
        EQUAL(count_ring_mappings(), 0);
        run_body(1, use_a_file);
        _exit(0);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    run_body(1, use_a_file);
}

IO_TEST_ON(a_sync_without_threads_is_not_called_cancelled, 1)
{
    int file = open_scratch();
    EQUAL(write(file, "x", 1), 1);
    if (getuid() == 0 && setuid(65534) != 0) /* the limit does not bind root */
        skip_because("it cannot stop being root");
    EQUAL(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}), 0);
    int result = clf_fsync(file, CLF_FOREVER);
    REQUIRE(result == 0 || result == -EAGAIN);
}

static void use_every_kind_of_wait(void)
{
    sigset_t none;
    sigemptyset(&none);
    use_a_file();
    EQUAL(clf_wait_signal(&none, SOON), -ETIMEDOUT);
}

/* The library makes its descriptors while the lowest numbers are free. */
static void take_the_low_numbers(void)
{
    enum {
        TAKEN = 64
    };
    use_every_kind_of_wait();
    for (int fd = 0; fd < TAKEN; fd++)
        EQUAL(fcntl(fd, F_GETFD), -1);
    EQUAL(open("/dev/null", O_RDWR), 0);
    for (int fd = 1; fd < TAKEN; fd++)
        EQUAL(dup2(0, fd), fd);
    use_every_kind_of_wait();
    for (int fd = 0; fd < 2 * TAKEN; fd++)
        close(fd);
    use_every_kind_of_wait();
}

THREAD_TEST(a_daemon_has_the_low_descriptors_to_itself)
{
    struct rlimit limit;
    EQUAL(getrlimit(RLIMIT_NOFILE, &limit), 0);
    const rlim_t limits[] = {256, 1024, limit.rlim_max};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        for (int fd = 0; fd < 256; fd++)
            close(fd);
        EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){limits[i], limit.rlim_max}), 0);
        run_body(1, take_the_low_numbers);
    }
}

static void keep_off_the_standard_streams(void)
{
    EQUAL(fcntl(STDIN_FILENO, F_GETFD), -1);
    EQUAL(clf_poll(NULL, 0, SOON), -ETIMEDOUT);
}

THREAD_TEST(the_standard_streams_stay_free_when_no_high_number_is)
{
    EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}), 0);
    for (int fd = 24; fd < 32; fd++)
        EQUAL(dup2(STDERR_FILENO, fd), fd);
    close(STDIN_FILENO);
    run_body(1, keep_off_the_standard_streams);
}
