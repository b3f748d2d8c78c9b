#include "runtime/io/io.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>

void require_equal(long got, long wanted, const char *text, const char *file, int line)
{
    if (got == wanted)
        return;
    fprintf(stderr, "got %ld, wanted %ld\n", got, wanted);
    require_failed(text, file, line);
}

struct listener open_bound(int family, int type)
{
    struct listener bound = {socket(family, type | SOCK_CLOEXEC, 0), sizeof bound.storage, {0}};
    struct sockaddr_in address = {.sin_family = (sa_family_t)family,
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    /* Given only a family, a Unix socket takes an unused abstract name. */
    EQUAL(bind(bound.fd, (struct sockaddr *)&address,
               family == AF_UNIX ? sizeof(sa_family_t) : sizeof address),
          0);
    EQUAL(getsockname(bound.fd, ADDRESS(bound), &bound.length), 0);
    return bound;
}

struct listener open_listener(int family, int backlog)
{
    struct listener listener = open_bound(family, SOCK_STREAM);
    EQUAL(listen(listener.fd, backlog), 0);
    return listener;
}

int connect_to(struct listener listener)
{
    int fd = socket(listener.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    EQUAL(clf_connect(fd, ADDRESS(listener), listener.length, CLF_FOREVER), 0);
    return fd;
}

static struct ends open_over_loopback(int type)
{
    struct listener bound = open_bound(AF_INET, type);
    int out = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    EQUAL(setsockopt(bound.fd, SOL_SOCKET, SO_RCVBUF, &(int){128 << 10}, sizeof(int)), 0);
    EQUAL(setsockopt(out, SOL_SOCKET, SO_SNDBUF, &(int){128 << 10}, sizeof(int)), 0);
    REQUIRE(type == SOCK_DGRAM || listen(bound.fd, 1) == 0);
    EQUAL(connect(out, ADDRESS(bound), bound.length), 0);
    if (type == SOCK_DGRAM)
        return (struct ends){bound.fd, out};
    int in = accept4(bound.fd, NULL, NULL, SOCK_CLOEXEC);
    EQUAL(setsockopt(in, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    EQUAL(setsockopt(out, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    EQUAL(clf_close(bound.fd), 0);
    return (struct ends){in, out};
}

struct ends open_ends(enum channel channel)
{
    int fds[2];
    if (channel == TCP || channel == UDP)
        return open_over_loopback(channel == TCP ? SOCK_STREAM : SOCK_DGRAM);
    EQUAL(channel == PIPE ? pipe2(fds, O_CLOEXEC)
                          : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds),
          0);
    return (struct ends){fds[0], fds[1]};
}

void close_ends(struct ends ends)
{
    EQUAL(clf_close(ends.in), 0);
    EQUAL(clf_close(ends.out), 0);
}

size_t fill(int fd)
{
    unsigned char buffer[4096];
    for (size_t total = 0;;) {
        write_pattern(buffer, sizeof buffer, total);
        ssize_t sent = clf_write(fd, buffer, sizeof buffer, CLF_NO_WAIT);
        if (sent == -ETIMEDOUT)
            return total;
        REQUIRE(sent > 0);
        total += (size_t)sent;
    }
}

int open_scratch(void)
{
    char path[] = "scratch-XXXXXX";
    int fd = mkostemp(path, O_CLOEXEC);
    REQUIRE(fd >= 0);
    return fd;
}

void write_pattern(unsigned char *buffer, size_t size, size_t position)
{
    for (size_t i = 0; i < size; i++)
        buffer[i] = pattern_at(position + i);
}

bool is_pattern(const unsigned char *buffer, size_t size, size_t position)
{
    for (size_t i = 0; i < size; i++)
        if (buffer[i] != pattern_at(position + i))
            return false;
    return true;
}

void *read_a_byte(void *fd)
{
    return RESULT(clf_read(FD(fd), &(char){0}, 1, CLF_FOREVER));
}

void *write_a_byte(void *fd)
{
    return RESULT(clf_write(FD(fd), "x", 1, CLF_FOREVER));
}

void *read_pattern_to_end(void *fd)
{
    unsigned char buffer[8000];
    for (size_t total = 0;;) {
        ssize_t got = clf_read(FD(fd), buffer, sizeof buffer, CLF_FOREVER);
        if (got == 0)
            return NUMBER(total);
        REQUIRE(got > 0 && is_pattern(buffer, (size_t)got, total));
        total += (size_t)got;
    }
}

void *echo(void *fd)
{
    char buffer[512];
    for (ssize_t got; (got = clf_read(FD(fd), buffer, sizeof buffer, CLF_FOREVER)) > 0;)
        EQUAL(clf_write(FD(fd), buffer, (size_t)got, CLF_FOREVER), got);
    return RESULT(clf_close(FD(fd)));
}

bool is_nonblocking(int fd)
{
    return fcntl(fd, F_GETFL) & O_NONBLOCK;
}

int count_descriptors(bool only_inheritable)
{
    int count = 0;
    for (int fd = 0; fd < 1200; fd++) {
        int flags = fcntl(fd, F_GETFD);
        count += flags >= 0 && !(only_inheritable && (flags & FD_CLOEXEC));
    }
    return count;
}

static void filter_system_call(long number, unsigned action)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (unsigned)number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(filter), filter};
    EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

void refuse_system_call(long number, int error)
{
    filter_system_call(number, SECCOMP_RET_ERRNO | (unsigned)error);
}

void kill_on_system_call(long number)
{
    filter_system_call(number, SECCOMP_RET_KILL_PROCESS);
}
