/* Where a call that does not block, followed by a wait, could differ from the blocking call. */
#include "runtime/io/io.h"

#include <pthread.h>
#include <sched.h>
#include <termios.h>

static void *accept_and_read_pattern(void *fd)
{
    return read_pattern_to_end(RESULT(clf_accept(FD(fd), NULL, NULL, CLF_FOREVER)));
}

ANYWHERE_TEST(fast_open_connects_and_sends_everything)
{
    static unsigned char text[6 << 20]; /* more than one send takes */
    write_pattern(text, sizeof text, 0);
    struct listener listener = open_listener(AF_INET, 1), deaf = open_bound(AF_INET, SOCK_STREAM);
    struct msghdr message = {.msg_name = ADDRESS(deaf),
                             .msg_namelen = deaf.length,
                             .msg_iov = &(struct iovec){text, sizeof text},
                             .msg_iovlen = 1};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    ssize_t result = clf_sendmsg(fd, &message, MSG_FASTOPEN, CLF_FOREVER);
    if (result == -EOPNOTSUPP)
        skip_because("net.ipv4.tcp_fastopen is off");
    EQUAL(result, -ECONNREFUSED);

    pthread_t server;
    void *received;
    EQUAL(pthread_create(&server, NULL, accept_and_read_pattern, RESULT(listener.fd)), 0);
    message.msg_name = ADDRESS(listener);
    fd = socket(AF_INET, SOCK_STREAM, 0);
    EQUAL(clf_sendmsg(fd, &message, MSG_FASTOPEN, CLF_FOREVER), sizeof text);
    REQUIRE(clf_close(fd) == 0 && pthread_join(server, &received) == 0);
    EQUAL(received, sizeof text);
}

ANYWHERE_TEST(a_terminals_own_timeout_ends_a_read)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE(master >= 0 && unlockpt(master) == 0);
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    struct termios modes;
    char byte;
    EQUAL(tcgetattr(terminal, &modes), 0);
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 0;
    modes.c_cc[VTIME] = 0;
    EQUAL(tcsetattr(terminal, TCSANOW, &modes), 0);
    EQUAL(clf_read(terminal, &byte, 1, CLF_FOREVER), 0);
    modes.c_cc[VTIME] = 1;
    EQUAL(tcsetattr(terminal, TCSANOW, &modes), 0);
    EQUAL(clf_read(terminal, &byte, 1, CLF_FOREVER), 0);
    EQUAL(clf_read(terminal, &byte, 1, SOON), -ETIMEDOUT);
    if (!clf_self()) /* the modes are not the master's */
        EQUAL(clf_read(master, &byte, 1, clf_after(110 * CLF_MILLISECOND)), -ETIMEDOUT);
    EQUAL(write(master, "x", 1), 1);
    EQUAL(poll(&(struct pollfd){terminal, POLLIN, 0}, 1, -1), 1);
    EQUAL(clf_read(terminal, &byte, 1, CLF_FOREVER), 1);
}

static atomic_bool has_read;

static void *compete_for_the_cpu(void *arg)
{
    while (!has_read)
        usleep(50);
    return arg;
}

IO_TEST_ON(a_read_of_dev_zero_is_never_short, 1, 0)
{
    static char buffer[32 << 20];
    int zero = open("/dev/zero", O_RDONLY);
    cpu_set_t one = {0};
    pthread_t rival;
    CPU_SET((unsigned)sched_getcpu(), &one);
    has_read = false;
    EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    EQUAL(pthread_create(&rival, NULL, compete_for_the_cpu, NULL), 0);
    for (size_t size = 1; size <= sizeof buffer; size *= 2)
        EQUAL(clf_read(zero, buffer, size, size % 3 == 1 ? CLF_NO_WAIT : CLF_FOREVER), size);
    has_read = true;
    EQUAL(pthread_join(rival, NULL), 0);
    EQUAL(clf_write(open("/dev/full", O_WRONLY), buffer, 1, CLF_FOREVER), -ENOSPC);
}
