/* What the I/O tests share. Each test has a process of its own, so it may change limits and
 * signals, and need not close what it opens. */
#ifndef CLF_TEST_IO_H
#define CLF_TEST_IO_H

#include "runtime/sched/fibers.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct mode {
    const char *name;
    const char *variable; /* $CLEARFIBER_IO, or NULL */
    int sockets, files;   /* the back ends that must then be in use */
    const char *why;      /* part of the reason given */
    long refused_call;    /* which fails with `error`, unless that is 0 */
    int error;
};
extern const struct mode *mode;

/* The mode's, but for the default under a sanitizer or a seccomp filter. */
int expected_socket_backend(void);

void add_test(const char *file, const char *name, void (*body)(void));

/* Defines a test that runs on a plain thread. */
#define THREAD_TEST(name)                                     \
    static void name(void);                                   \
    __attribute__((constructor)) static void name##_add(void) \
    {                                                         \
        add_test(__FILE__, #name, name);                      \
    }                                                         \
    static void name(void)

/* Defines a test that runs as a first fiber with each worker count; 0 means on a plain thread. */
#define IO_TEST_ON(name, ...)                           \
    static void name##_body(void);                      \
    THREAD_TEST(name)                                   \
    {                                                   \
        static const unsigned counts[] = {__VA_ARGS__}; \
        for (size_t i = 0; i < COUNT_OF(counts); i++)   \
            run_body(counts[i], name##_body);           \
    }                                                   \
    static void name##_body(void)

#define IO_TEST(name) IO_TEST_ON(name, 1, 2)
#define ANYWHERE_TEST(name) IO_TEST_ON(name, 1, 2, 0)

void run_body(unsigned workers, void (*body)(void));
void skip_because(const char *reason) __attribute__((noreturn));

void require_equal(long got, long wanted, const char *text, const char *file, int line);
#define EQUAL(got, wanted) require_equal((long)(got), (long)(wanted), #got, __FILE__, __LINE__)

#define FD(arg) ((int)(intptr_t)(arg))
#define RESULT(n) ((void *)(intptr_t)(n))

static inline intptr_t result_of(clf_fiber *fiber)
{
    return (intptr_t)join(fiber);
}

enum channel {
    TCP,
    UNIX,
    PIPE,
    UDP,
};

/* What is written to `out` can be read from `in`. Buffers are small, and neither has O_NONBLOCK. */
struct ends {
    int in, out;
};
struct ends open_ends(enum channel channel);
void close_ends(struct ends ends);

struct listener {
    int fd;
    socklen_t length;
    struct sockaddr_storage storage;
};
#define ADDRESS(listener) ((struct sockaddr *)&(listener).storage)

/* On loopback, or at an abstract Unix name. */
struct listener open_bound(int family, int type);
struct listener open_listener(int family, int backlog);
int connect_to(struct listener listener);

/* Writes until a write would wait, and returns how much. */
size_t fill(int fd);

/* A new file in the working directory. */
int open_scratch(void);

/* Byte `position` of a stream in which a loss or a repeat shows. */
static inline unsigned char pattern_at(size_t position)
{
    return (unsigned char)(position % 251);
}
void write_pattern(unsigned char *buffer, size_t size, size_t position);
bool is_pattern(const unsigned char *buffer, size_t size, size_t position);

/* Bodies for fibers, given a descriptor. */
void *read_a_byte(void *fd);
void *write_a_byte(void *fd);
void *read_pattern_to_end(void *fd); /* returns its length */
void *echo(void *fd);

bool is_nonblocking(int fd);
int count_descriptors(bool only_inheritable);

/* From now on that system call fails, in this thread and those it starts. */
void refuse_system_call(long number, int error);
void kill_on_system_call(long number);

#endif
