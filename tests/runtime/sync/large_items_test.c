/* Channels whose items are copied outside the lock. */
#include "runtime/sched/fibers.h"

#include <clearfiber/cxx/abi.h>
#include <sched.h>
#include <string.h>

enum {
    WORDS = 1025,
    SENDERS = 3,
    ITEMS_EACH = 300,
};

struct item {
    uint32_t sender, words[WORDS];
};

static clf_channel *channel;

static int exchange(int operation, struct item *item, bool by_select)
{
    if (!by_select)
        return operation == CLF_SEND ? clf_channel_send(channel, item, CLF_FOREVER)
                                     : clf_channel_receive(channel, item, CLF_FOREVER);
    clf_case only = {.channel = channel, .operation = operation, .item = item};
    REQUIRE(clf_select(&only, 1, CLF_FOREVER) == 0);
    return only.result;
}

static void *send_all(void *sender)
{
    struct item item = {.sender = (uint32_t)(uintptr_t)sender};
    for (uint32_t number = 1; number <= ITEMS_EACH; number++) {
        for (size_t i = 0; i < WORDS; i++)
            item.words[i] = number * SENDERS + item.sender;
        REQUIRE(exchange(CLF_SEND, &item, number % 2) == 0);
    }
    return NULL;
}

static void *receive_all(void *count)
{
    uint32_t latest[SENDERS] = {0};
    struct item item;
    for (unsigned round = 0; exchange(CLF_RECEIVE, &item, round % 3) == 0; round++) {
        REQUIRE(item.sender < SENDERS && item.words[0] > latest[item.sender]);
        latest[item.sender] = item.words[0];
        for (size_t i = 0; i < WORDS; i++)
            REQUIRE(item.words[i] == item.words[0] && item.words[i] % SENDERS == item.sender);
        count_one(count);
    }
    return NULL;
}

FIBER_TEST(each_arrives_once_whole_and_in_order)
{
    for (size_t capacity = 0; capacity <= 3; capacity++) {
        clf_fiber *senders[SENDERS], *receivers[SENDERS];
        atomic_uint received = 0;
        REQUIRE(clf_channel_create(&channel, sizeof(struct item), capacity) == 0);
        for (unsigned i = 0; i < SENDERS; i++) {
            senders[i] = spawn_on(i % clf_worker_count(NULL), send_all, NUMBER(i));
            receivers[i] = spawn_on((i + 1) % clf_worker_count(NULL), receive_all, &received);
        }
        for (unsigned i = 0; i < SENDERS; i++)
            join(senders[i]);
        REQUIRE(clf_channel_close(channel) == 0);
        for (unsigned i = 0; i < SENDERS; i++)
            join(receivers[i]);
        REQUIRE(received == SENDERS * ITEMS_EACH);
        clf_channel_destroy(channel);
    }
}

static struct item slow = {.sender = 7};
static atomic_bool copy_has_begun, copy_may_end;

/* A copy from this item stops until the test lets it go on. */
static void move_slowly(void *to, void *from, bool is_buffered)
{
    (void)is_buffered;
    copy_has_begun = copy_has_begun || from == &slow;
    while (from == &slow && !copy_may_end)
        sched_yield();
    memcpy(to, from, sizeof slow);
}

static void *send_slowly(void *by_select)
{
    REQUIRE(exchange(CLF_SEND, &slow, by_select) == 0);
    return NULL;
}

static void *receive_sender(void *arg)
{
    struct item item = {0};
    REQUIRE(exchange(CLF_RECEIVE, &item, arg) == 0);
    return NUMBER(item.sender);
}

TEST(a_copy_delays_only_those_who_need_its_slot)
{
    clf_runtime *runtime = start(2);
    for (uintptr_t by_select = 0; by_select < 2; by_select++) {
        struct item quick = {.sender = 8};
        copy_has_begun = copy_may_end = false;
        assert_int_equal(clf_channel_create(&channel, sizeof slow, 2), 0);
        clf__channel_set_mover(channel, move_slowly);
        clf_fiber *sender = spawn_on(0, send_slowly, NUMBER(by_select));
        while (!copy_has_begun)
            sched_yield();
        assert_int_equal(clf_channel_send(channel, &quick, CLF_NO_WAIT), 0);
        assert_int_equal(clf_channel_length(channel), 2);
        clf_fiber *receiver = spawn_on(1, receive_sender, NUMBER(by_select));
        while (clf_channel_length(channel) == 2)
            sched_yield();
        assert_int_equal(receive_sender(NULL), 8);
        copy_may_end = true;
        assert_int_equal(join(receiver), 7);
        join(sender);
        clf_channel_destroy(channel);
    }
    stop(runtime);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_arrives_once_whole_and_in_order),
        cmocka_unit_test(a_copy_delays_only_those_who_need_its_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
