/* Datagrams, flags and control messages. */
#include "runtime/io/io.h"

#include <sys/resource.h>
#include <time.h>

ANYWHERE_TEST(datagrams_keep_their_bounds)
{
    struct ends ends = open_ends(UDP);
    char text[8];
    for (size_t size = 0; size < 5; size++)
        EQUAL(clf_send(ends.out, "hello", size, 0, CLF_FOREVER), size);
    EQUAL(clf_read(ends.in, text, 0, CLF_FOREVER), 0); /* as read(2), this takes none */
    EQUAL(clf_recv(ends.in, text, sizeof text, 0, CLF_FOREVER), 0);
    EQUAL(clf_recv(ends.in, text, sizeof text, MSG_WAITALL, CLF_FOREVER), 1);
    EQUAL(clf_recv(ends.in, text, sizeof text, MSG_PEEK, CLF_FOREVER), 2);
    EQUAL(clf_read(ends.in, text, sizeof text, CLF_FOREVER), 2);
    EQUAL(clf_recv(ends.in, text, 1, MSG_TRUNC, CLF_FOREVER), 3);
    struct msghdr message = {.msg_iov = &(struct iovec){text, 2}, .msg_iovlen = 1};
    EQUAL(clf_recvmsg(ends.in, &message, 0, CLF_FOREVER), 2);
    REQUIRE(message.msg_flags & MSG_TRUNC);
    EQUAL(clf_recv(ends.in, text, sizeof text, MSG_DONTWAIT, CLF_FOREVER), -EAGAIN);
}

ANYWHERE_TEST(datagrams_carry_addresses)
{
    struct listener from = open_bound(AF_INET, SOCK_DGRAM), to = open_bound(AF_INET, SOCK_DGRAM);
    struct sockaddr_storage sender;
    char text[4] = "abc";
    struct msghdr message = {.msg_name = &to.storage,
                             .msg_namelen = to.length,
                             .msg_iov = &(struct iovec){text, 3},
                             .msg_iovlen = 1};
    EQUAL(clf_sendmsg(from.fd, &message, 0, CLF_FOREVER), 3);
    message.msg_name = &sender;
    message.msg_namelen = sizeof sender;
    EQUAL(clf_recvmsg(to.fd, &message, 0, CLF_FOREVER), 3);
    EQUAL(message.msg_namelen, from.length);
    EQUAL(memcmp(&sender, &from.storage, from.length), 0);
}

ANYWHERE_TEST(dontwait_never_waits)
{
    static char big[1 << 20];
    struct ends ends = open_ends(UNIX);
    ssize_t sent = clf_send(ends.out, big, sizeof big, MSG_DONTWAIT, CLF_FOREVER);
    REQUIRE(sent > 0 && (size_t)sent < sizeof big);
    EQUAL(clf_send(ends.out, big, 1, MSG_DONTWAIT, CLF_FOREVER), -EAGAIN);
    EQUAL(clf_recv(ends.in, big, sizeof big, MSG_DONTWAIT | MSG_WAITALL, CLF_FOREVER), sent);
}

ANYWHERE_TEST(an_empty_error_queue_never_waits)
{
    struct ends ends = open_ends(UDP);
    char byte;
    EQUAL(recv(ends.in, &byte, 1, MSG_ERRQUEUE) < 0 ? errno : 0, EAGAIN);
    EQUAL(clf_recv(ends.in, &byte, 1, MSG_ERRQUEUE, SOON), -EAGAIN);
}

static void *receive_four(void *fd)
{
    char text[4];
    return RESULT(clf_recv(FD(fd), text, sizeof text, MSG_WAITALL, CLF_FOREVER));
}

static void await_taken(int fd)
{
    while (poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) != 0)
        clf_yield();
}

static clf_fiber *once_half_received(struct ends ends)
{
    EQUAL(clf_write(ends.out, "ab", 2, CLF_FOREVER), 2);
    EQUAL(poll(&(struct pollfd){ends.in, POLLIN, 0}, 1, -1), 1);
    clf_fiber *receiver = spawn(receive_four, RESULT(ends.in));
    await_taken(ends.in);
    return receiver;
}

IO_TEST(waitall_stops_only_when_it_must_and_returns_its_count)
{
    for (enum channel channel = TCP; channel <= UNIX; channel++) {
        struct ends ends = open_ends(channel);
        clf_fiber *receiver = once_half_received(ends);
        EQUAL(clf_write(ends.out, "cde", 3, CLF_FOREVER), 3);
        EQUAL(join(receiver), 4);
        EQUAL(clf_recv(ends.in, (char[4]){0}, 4, MSG_WAITALL, SOON), 1);
        receiver = once_half_received(ends);
        EQUAL(clf_cancel(receiver), 0);
        EQUAL(join(receiver), 2);
        receiver = once_half_received(ends);
        EQUAL(clf_close(ends.out), 0);
        EQUAL(join(receiver), 2);
    }
}

IO_TEST(waitall_leaves_a_reset_for_the_next_call)
{
    struct ends ends = open_ends(TCP);
    clf_fiber *receiver = once_half_received(ends);
    struct linger at_once = {1, 0};
    EQUAL(setsockopt(ends.out, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once), 0);
    EQUAL(clf_close(ends.out), 0);
    EQUAL(join(receiver), 2);
    EQUAL(read_a_byte(RESULT(ends.in)), -ECONNRESET);
}

struct parcel {
    struct msghdr message;
    struct iovec piece;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static struct msghdr *pack(struct parcel *parcel, void *data, size_t size)
{
    *parcel = (struct parcel){.message = {.msg_iov = &parcel->piece,
                                          .msg_iovlen = 1,
                                          .msg_control = parcel->control,
                                          .msg_controllen = sizeof parcel->control},
                              .piece = {data, size}};
    return &parcel->message;
}

static void send_descriptor(int fd, int passed, void *data, size_t size)
{
    struct parcel parcel;
    struct msghdr *message = pack(&parcel, data, size);
    struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(sizeof passed), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(parcel.control, &header, sizeof header);
    memcpy(parcel.control + CMSG_LEN(0), &passed, sizeof passed);
    EQUAL(clf_sendmsg(fd, message, 0, CLF_FOREVER), size);
}

static int receive_flags;

/* Reads to the end, writes a byte to each descriptor that comes, and returns how many did. */
static void *use_descriptors(void *fd)
{
    char data[4096];
    struct parcel parcel;
    for (size_t count = 0;;) {
        ssize_t got =
            clf_recvmsg(FD(fd), pack(&parcel, data, sizeof data), receive_flags, CLF_FOREVER);
        REQUIRE(got >= 0 && !(parcel.message.msg_flags & MSG_CTRUNC));
        if (got == 0)
            return NUMBER(count);
        if (parcel.message.msg_controllen > 0) {
            int passed;
            memcpy(&passed, parcel.control + CMSG_LEN(0), sizeof passed);
            EQUAL(write_a_byte(RESULT(passed)), 1);
            count++;
        }
    }
}

IO_TEST(a_descriptor_is_passed_once_however_long_the_message)
{
    static char big[1 << 20];
    struct ends ends = open_ends(UNIX), passed = open_ends(PIPE);
    clf_fiber *receiver = once_parked(spawn(use_descriptors, RESULT(ends.in)));
    send_descriptor(ends.out, passed.out, big, sizeof big);
    EQUAL(clf_close(ends.out), 0);
    EQUAL(join(receiver), 1);
    EQUAL(read_a_byte(RESULT(passed.in)), 1);
}

IO_TEST(waitall_loses_no_descriptor)
{
    struct ends ends = open_ends(UNIX), passed = open_ends(PIPE);
    receive_flags = MSG_WAITALL;
    clf_fiber *receiver = spawn(use_descriptors, RESULT(ends.in));
    EQUAL(write_a_byte(RESULT(ends.out)), 1);
    for (int i = 0; i < 3; i++) {
        await_taken(ends.in);
        send_descriptor(ends.out, passed.out, &(char){0}, 1);
    }
    EQUAL(clf_close(ends.out), 0);
    EQUAL(join(receiver), 3);
}

static ssize_t send_a_byte_to(int fd, struct listener *receiver, clf_deadline deadline)
{
    struct msghdr message = {.msg_name = &receiver->storage,
                             .msg_namelen = receiver->length,
                             .msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1};
    return clf_sendmsg(fd, &message, 0, deadline);
}

static void *drain_soon(void *fd)
{
    EQUAL(clf_sleep(SOON), 0);
    while (clf_read(FD(fd), &(char){0}, 1, CLF_NO_WAIT) == 1)
        continue;
    return NULL;
}

/* Each datagram has a sender of its own, whose buffer therefore cannot be what is full. */
static void fill_queue(struct listener *receiver)
{
    for (ssize_t sent = 1; sent == 1;) {
        int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
        sent = send_a_byte_to(fd, receiver, CLF_NO_WAIT);
        EQUAL(clf_close(fd), 0);
    }
}

IO_TEST(a_datagram_that_waits_for_a_full_queue_is_sent_whole)
{
    struct listener receiver = open_bound(AF_UNIX, SOCK_DGRAM);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    EQUAL(connect(fd, ADDRESS(receiver), receiver.length), 0);
    fill_queue(&receiver);
    clf_fiber *reader = spawn(drain_soon, RESULT(receiver.fd));
    EQUAL(write_a_byte(RESULT(fd)), 1);
    join(reader);

    fill_queue(&receiver);
    reader = spawn(drain_soon, RESULT(receiver.fd));
    EQUAL(send_a_byte_to(socket(AF_UNIX, SOCK_DGRAM, 0), &receiver, CLF_FOREVER), 1);
    join(reader);
}

IO_TEST_ON(an_addressed_datagram_waits_without_spinning, 1, 0)
{
    struct listener receiver = open_bound(AF_UNIX, SOCK_DGRAM);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    fill_queue(&receiver);
    struct rusage before, after;
    REQUIRE(getrusage(RUSAGE_THREAD, &before) == 0);
    EQUAL(send_a_byte_to(fd, &receiver, clf_after(400 * CLF_MILLISECOND)), -ETIMEDOUT);
    /* A thread that spins never sleeps, and one whose pauses do not grow sleeps thousands of times.
     */
    REQUIRE(getrusage(RUSAGE_THREAD, &after) == 0);
    REQUIRE(after.ru_nvcsw > before.ru_nvcsw && after.ru_nvcsw < before.ru_nvcsw + 200);
}
