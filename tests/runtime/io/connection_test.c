/* Accepting and connecting. */
#include "runtime/io/io.h"

static const int families[] = {AF_INET, AF_UNIX};

ANYWHERE_TEST(a_connection_has_the_documented_flags_and_address)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct listener listener = open_listener(families[i], 4);
        struct listener client = open_bound(families[i], SOCK_STREAM), peer;
        peer.length = sizeof peer.storage;
        EQUAL(clf_connect(client.fd, ADDRESS(listener), listener.length, CLF_FOREVER), 0);
        EQUAL(clf_connect(client.fd, ADDRESS(listener), listener.length, CLF_FOREVER), -EISCONN);
        int fd = clf_accept(listener.fd, ADDRESS(peer), &peer.length, CLF_FOREVER);
        EQUAL(peer.length, client.length);
        EQUAL(memcmp(&peer.storage, &client.storage, client.length), 0);
        EQUAL(fcntl(fd, F_GETFD), FD_CLOEXEC);
        REQUIRE(is_nonblocking(listener.fd) && !is_nonblocking(fd) && !is_nonblocking(client.fd));

        fd = socket(families[i], SOCK_STREAM | SOCK_NONBLOCK, 0);
        EQUAL(clf_connect(fd, ADDRESS(listener), listener.length, CLF_FOREVER), 0);
        REQUIRE(is_nonblocking(fd));
    }
}

ANYWHERE_TEST(failures_are_reported)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct listener deaf = open_bound(families[i], SOCK_STREAM);
        int fd = socket(families[i], SOCK_STREAM, 0);
        EQUAL(clf_connect(fd, ADDRESS(deaf), deaf.length, CLF_FOREVER), -ECONNREFUSED);
        REQUIRE(!is_nonblocking(fd));
        EQUAL(clf_accept(deaf.fd, NULL, NULL, CLF_FOREVER), -EINVAL);
        EQUAL(clf_connect(open_ends(PIPE).in, ADDRESS(deaf), deaf.length, CLF_FOREVER), -ENOTSOCK);
    }
}

IO_TEST_ON(a_connect_that_timed_out_can_be_taken_up, 1)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        struct listener listener = open_listener(families[i], 0);
        int fd = socket(families[i], SOCK_STREAM, 0);
        connect_to(listener);
        EQUAL(clf_poll(&(struct pollfd){listener.fd, POLLIN, 0}, 1, CLF_FOREVER), 1);
        EQUAL(clf_connect(fd, ADDRESS(listener), listener.length, SOON), -ETIMEDOUT);
        REQUIRE(!is_nonblocking(fd) && clf_accept(listener.fd, NULL, NULL, CLF_FOREVER) >= 0);
        EQUAL(clf_connect(fd, ADDRESS(listener), listener.length, CLF_FOREVER), 0);
        EQUAL(write_a_byte(RESULT(fd)), 1);
        EQUAL(read_a_byte(RESULT(clf_accept(listener.fd, NULL, NULL, CLF_FOREVER))), 1);
    }
}

static void *accept_one(void *fd)
{
    return RESULT(clf_accept(FD(fd), NULL, NULL, CLF_FOREVER));
}

IO_TEST(several_acceptors_share_a_listener)
{
    struct listener listener = open_listener(AF_INET, 8);
    clf_fiber *acceptors[6];
    for (unsigned i = 0; i < 6; i++)
        acceptors[i] =
            once_parked(spawn_on(i % clf_worker_count(NULL), accept_one, RESULT(listener.fd)));
    for (unsigned i = 0; i < 6; i++)
        connect_to(listener);
    for (unsigned i = 0; i < 6; i++)
        REQUIRE(result_of(acceptors[i]) >= 0);
}

static void *tell_worker(void *arg)
{
    (void)arg;
    return RESULT(clf_worker_index());
}

IO_TEST_ON(a_named_worker_overrides_dealing, 2)
{
    struct listener listener = open_listener(AF_UNIX, 1);
    connect_to(listener);
    REQUIRE(FD(accept_one(RESULT(listener.fd))) >= 0);
    for (unsigned i = 0; i < 8; i++)
        EQUAL(join(spawn_on(i / 4, tell_worker, NULL)), i / 4);
}
