/* Scenes of sockets and files, with every byte checked. */
#include "runtime/io/io.h"
#include "soak/scenes.h"

#include <clearfiber/intercept.h>

#include <netinet/tcp.h>

enum {
    CHUNK = 16000
};

/* One end of a stream, which successive fibers carry on. */
struct side {
    int fd;
    bool is_file;
    size_t moved, goal;
    bool is_intercepted;
};

static void require_intact(bool are_bytes_intact)
{
    REQUIRE(are_bytes_intact);
}

static void poll_sometimes(const struct side *side, short events, uint64_t *seed)
{
    if (side->is_file || random_below(seed, 4))
        return;
    int ready = clf_poll(&(struct pollfd){side->fd, events, 0}, 1, any_deadline(seed));
    REQUIRE(ready == 1 || ready == -ECANCELED || must_retry(ready));
}

/* As a blocking library would. Not inlined: errno is the thread's, and the fiber may have moved. */
static __attribute__((noinline)) ssize_t transfer_by_libc(int fd, short direction, void *buffer,
                                                          size_t size, uint64_t *seed)
{
    clf_intercept_begin();
    ssize_t result = clf_intercept_deadline(any_deadline(seed));
    if (result == 0) {
        if (random_below(seed, 4) == 0)
            result = poll(&(struct pollfd){fd, direction, 0}, 1, -1);
        if (result >= 0)
            result = direction == POLLOUT ? write(fd, buffer, size) : read(fd, buffer, size);
        result = result < 0 ? -errno : result;
    }
    clf_intercept_end();
    return result;
}

static ssize_t transfer(const struct side *side, short direction, void *buffer, size_t size,
                        uint64_t *seed)
{
    if (side->is_intercepted)
        return transfer_by_libc(side->fd, direction, buffer, size, seed);
    poll_sometimes(side, direction, seed);
    clf_deadline deadline = any_deadline(seed);
    int64_t offset = (int64_t)side->moved;
    if (direction == POLLOUT)
        return side->is_file ? clf_pwrite(side->fd, buffer, size, offset, deadline)
                             : clf_write(side->fd, buffer, size, deadline);
    return side->is_file ? clf_pread(side->fd, buffer, size, offset, deadline)
                         : clf_read(side->fd, buffer, size, deadline);
}

static void write_side(void *arg, uint64_t *seed)
{
    struct side *side = arg;
    unsigned char buffer[CHUNK];
    while (side->moved < side->goal) {
        size_t size = 1 + random_below(seed, CHUNK), left = side->goal - side->moved;
        size = size < left ? size : left;
        write_pattern(buffer, size, side->moved);
        ssize_t result = transfer(side, POLLOUT, buffer, size, seed);
        if (result == -ECANCELED)
            return;
        REQUIRE(result > 0 || must_retry(result));
        side->moved += result > 0 ? (size_t)result : 0;
    }
}

/* A socket's reader goes on to the end of the stream, whatever its goal. */
static void read_side(void *arg, uint64_t *seed)
{
    struct side *side = arg;
    unsigned char buffer[CHUNK];
    for (;;) {
        size_t size = 1 + random_below(seed, CHUNK);
        ssize_t result = transfer(side, POLLIN, buffer, size, seed);
        if (result == 0 || result == -ECANCELED)
            return;
        if (must_retry(result))
            continue;
        REQUIRE(result > 0);
        require_intact(is_pattern(buffer, (size_t)result, side->moved));
        side->moved += (size_t)result;
    }
}

static void interrupt(struct job *job, uint64_t *seed)
{
    pause_up_to(500, seed);
    job_cancel(job);
    job_join(job);
}

static bool uses_ring(enum clf_io_kind kind)
{
    return clf_io_backend(kind, NULL) == CLF_IO_URING;
}

struct meeting {
    struct listener listener;
    int accepted;
};

static void greet(void *arg, uint64_t *seed)
{
    (void)arg;
    pause_up_to(50, seed);
}

static void accept_one(void *arg, uint64_t *seed)
{
    struct meeting *meeting = arg;
    do
        meeting->accepted = clf_accept(meeting->listener.fd, NULL, NULL, any_deadline(seed));
    while (must_retry(meeting->accepted));
    REQUIRE(meeting->accepted >= 0);
    /* From now on, its children are dealt to workers. */
    struct job greeters[3];
    for (size_t i = 0; i < COUNT_OF(greeters); i++)
        job_start(&greeters[i], greet, NULL, seed);
    for (size_t i = 0; i < COUNT_OF(greeters); i++)
        job_join(&greeters[i]);
}

static struct ends connect_over_loopback(uint64_t *seed)
{
    struct meeting meeting = {open_listener(AF_INET, 1), -1};
    struct job acceptor;
    job_start(&acceptor, accept_one, &meeting, seed);
    int out = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), error;
    EQUAL(setsockopt(out, SOL_SOCKET, SO_SNDBUF, &(int){64 << 10}, sizeof(int)), 0);
    EQUAL(setsockopt(out, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    do
        error = clf_connect(out, ADDRESS(meeting.listener), meeting.listener.length,
                            any_deadline(seed));
    while (must_retry(error));
    EQUAL(error, 0);
    job_join(&acceptor);
    EQUAL(clf_close(meeting.listener.fd), 0);
    /* Ending with a reset keeps the machine's ports out of TIME_WAIT. */
    struct linger reset = {.l_onoff = 1};
    EQUAL(setsockopt(meeting.accepted, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), 0);
    return (struct ends){meeting.accepted, out};
}

static void stream_between(struct ends ends, bool is_intercepted, uint64_t *seed)
{
    struct side in = {.fd = ends.in, .is_intercepted = is_intercepted}, out = in;
    out.fd = ends.out;
    out.goal = random_below(seed, 4000U << random_below(seed, 8));
    struct job writer, reader;
    for (unsigned cancels = random_below(seed, 3);; cancels--) {
        job_start(&reader, read_side, &in, seed);
        job_start(&writer, write_side, &out, seed);
        if (cancels == 0)
            break;
        interrupt(&reader, seed);
        interrupt(&writer, seed);
    }
    /* The last pair is left alone, so a lost wake is a hang. */
    job_join(&writer);
    EQUAL(shutdown(ends.out, SHUT_WR), 0);
    job_join(&reader);
    require_intact(in.moved == out.goal);
    close_ends(ends);
    count(BYTES_SENT, out.moved);
    count(BYTES_RECEIVED, in.moved);
}

void stream_over_tcp(uint64_t *seed)
{
    stream_between(connect_over_loopback(seed), false, seed);
    count(uses_ring(CLF_IO_SOCKETS) ? URING_CONNECTIONS : EPOLL_CONNECTIONS, 1);
}

void stream_by_intercepted_calls(uint64_t *seed)
{
    stream_between(open_ends(UNIX), true, seed);
    count(INTERCEPTED_STREAMS, 1);
}

struct vigil {
    int fd;
    atomic_bool has_ended;
};

static void read_until_closed(void *arg, uint64_t *seed)
{
    (void)seed;
    struct vigil *vigil = arg;
    ssize_t result = clf_read(vigil->fd, &(char){0}, 1, CLF_FOREVER);
    /* No retry, nor a pause that would pass for the read: the number may soon be another's. */
    REQUIRE(result == -EBADF || result == -ECANCELED || result == -ENOMEM);
    vigil->has_ended = true;
}

void close_under_waiters(uint64_t *seed)
{
    struct ends ends = open_ends(random_below(seed, 2) ? UNIX : PIPE);
    struct vigil vigils[2] = {{.fd = ends.in}, {.fd = ends.in}};
    struct job readers[2];
    for (size_t i = 0; i < 2; i++) {
        job_start(&readers[i], read_until_closed, &vigils[i], seed);
        for (const char *reason; !vigils[i].has_ended; pause_up_to(100, seed))
            if ((reason = clf_wait_reason(readers[i].fiber)) && strcmp(reason, "sleep") != 0)
                break;
    }
    job_cancel(&readers[0]);
    close_ends(ends);
    for (size_t i = 0; i < 2; i++)
        job_join(&readers[i]);
    count(CLOSES, 1);
}

static int open_unlinked(uint64_t *seed)
{
    static atomic_uint files;
    char path[48];
    snprintf(path, sizeof path, "soak-%d-%u", (int)getpid(), files++);
    int fd, error;
    while (must_retry(
        fd = clf_open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600, any_deadline(seed))))
        continue;
    while (must_retry(error = clf_unlink(path, any_deadline(seed))))
        continue;
    REQUIRE(fd >= 0 && !error);
    return fd;
}

void write_and_read_a_file(uint64_t *seed)
{
    int fd = open_unlinked(seed);
    struct side out = {.fd = fd, .is_file = true}, in = out;
    out.goal = random_below(seed, 60000);
    struct job job;
    job_start(&job, write_side, &out, seed);
    interrupt(&job, seed);
    write_side(&out, seed);
    job_start(&job, read_side, &in, seed);
    interrupt(&job, seed);
    read_side(&in, seed);
    require_intact(in.moved == out.goal);
    EQUAL(clf_close(fd), 0);
    count(uses_ring(CLF_IO_FILES) ? URING_FILES : POOL_FILES, 1);
    count(BYTES_WRITTEN, out.moved);
    count(BYTES_READ, in.moved);
}
