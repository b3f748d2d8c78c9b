/* What goes through a channel, and what closing it does. */
#include "runtime/sync/scene.h"
#include "support/random.h"

#include <string.h>

static clf_channel *channel;

static void create(size_t item_size, size_t capacity)
{
    clf_channel_destroy(channel);
    REQUIRE(clf_channel_create(&channel, item_size, capacity) == 0);
}

static int put(intptr_t item, clf_deadline deadline)
{
    return clf_channel_send(channel, &item, deadline);
}

/* Returns the item, or an error. */
static intptr_t get(clf_deadline deadline)
{
    intptr_t item;
    int error = clf_channel_receive(channel, &item, deadline);
    return error ? error : item;
}
CALLER(sender, put((intptr_t)arg, CLF_FOREVER))
CALLER(receiver, get(CLF_FOREVER))

TEST(bad_requests_are_refused)
{
    clf_channel *refused;
    assert_int_equal(clf_channel_create(NULL, 1, 1), -EINVAL);
    assert_int_equal(clf_channel_create(&refused, SIZE_MAX / 2 + 1, 2), -ENOMEM);
    assert_int_equal(clf_channel_create(&refused, 1, SIZE_MAX), -ENOMEM);
    clf_channel_destroy(NULL);
    create(1, 1);
    assert_int_equal(clf_channel_send(channel, NULL, CLF_FOREVER), -EINVAL);
}

TEST(items_of_any_size_keep_their_order)
{
    uint64_t seed = 1;
    for (size_t size = 0; size <= 24; size++) {
        size_t capacity = 1 + size % 5;
        create(size, capacity);
        for (unsigned step = 0, sent = 0, received = 0; step < 200; step++) {
            unsigned char item[25] = {0}, expected[25] = {0};
            if (random_below(&seed, 2)) {
                bool fits = sent - received < capacity;
                memset(item, (int)sent + 1, sizeof item);
                assert_int_equal(clf_channel_send(channel, item, CLF_NO_WAIT),
                                 fits ? 0 : -ETIMEDOUT);
                sent += fits;
            } else {
                bool has_any = sent > received;
                assert_int_equal(clf_channel_receive(channel, item, CLF_NO_WAIT),
                                 has_any ? 0 : -ETIMEDOUT);
                received += has_any;
                memset(expected, (int)received, has_any ? size : 0);
                assert_memory_equal(item, expected, sizeof item);
            }
            assert_int_equal(clf_channel_length(channel), sent - received);
        }
    }
}

TEST(an_empty_item_needs_no_pointer)
{
    create(0, 1);
    assert_int_equal(clf_channel_send(channel, NULL, CLF_NO_WAIT), 0);
    assert_int_equal(clf_channel_receive(channel, NULL, CLF_NO_WAIT), 0);
}

SCENE(waiting_senders_follow_the_buffer_unless_cancelled)
{
    for (intptr_t capacity = 0; capacity <= 2; capacity++) {
        create(sizeof(intptr_t), (size_t)capacity);
        for (intptr_t i = 0; i < capacity; i++)
            REQUIRE(put(i, CLF_NO_WAIT) == 0);
        clf_fiber *first = park(sender, (void *)capacity), *leaver = park(sender, (void *)99);
        clf_fiber *last = park(sender, (void *)(capacity + 1));
        REQUIRE(clf_channel_length(channel) == (size_t)capacity);
        clf_cancel(leaver);
        REQUIRE(clf_channel_receive(channel, NULL, CLF_NO_WAIT) == 0);
        for (intptr_t i = 1; i < capacity + 2; i++)
            REQUIRE(get(CLF_NO_WAIT) == i);
        REQUIRE(get(CLF_NO_WAIT) == -ETIMEDOUT);
        REQUIRE(result_of(first) == 0 && result_of(leaver) == -ECANCELED && result_of(last) == 0);
    }
}

SCENE(a_cancel_neither_takes_an_item_nor_loses_one)
{
    create(sizeof(intptr_t), 0);
    clf_fiber *early = park(receiver, NULL), *late = park(receiver, NULL);
    clf_cancel(early);
    REQUIRE(put(7, CLF_NO_WAIT) == 0);
    clf_cancel(late);
    REQUIRE(result_of(early) == -ECANCELED && result_of(late) == 7);
}

SCENE(closing_fails_senders_and_keeps_items)
{
    create(sizeof(intptr_t), 1);
    REQUIRE(put(7, CLF_NO_WAIT) == 0);
    clf_fiber *first = park(sender, NULL), *second = park(sender, NULL);
    REQUIRE(clf_channel_close(channel) == 0);
    REQUIRE(clf_channel_close(channel) == -EPIPE);
    REQUIRE(get(CLF_FOREVER) == 7);
    REQUIRE(put(8, CLF_FOREVER) == -EPIPE && get(CLF_FOREVER) == -EPIPE);
    REQUIRE(result_of(first) == -EPIPE && result_of(second) == -EPIPE);
}

SCENE(closing_fails_receivers_and_the_channel_may_go_at_once)
{
    create(sizeof(intptr_t), 0);
    clf_fiber *first = park(receiver, NULL), *second = park(receiver, NULL);
    REQUIRE(clf_channel_close(channel) == 0);
    create(sizeof(intptr_t), 0);
    REQUIRE(result_of(first) == -EPIPE && result_of(second) == -EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(items_of_any_size_keep_their_order),
        cmocka_unit_test(an_empty_item_needs_no_pointer),
        cmocka_unit_test(waiting_senders_follow_the_buffer_unless_cancelled),
        cmocka_unit_test(a_cancel_neither_takes_an_item_nor_loses_one),
        cmocka_unit_test(closing_fails_senders_and_keeps_items),
        cmocka_unit_test(closing_fails_receivers_and_the_channel_may_go_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
