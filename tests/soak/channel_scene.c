/* Senders and receivers, some of them cancelled, and a ledger of every item. */
#include "soak/scenes.h"

enum {
    PAIRS = 3,
    ITEMS = 200,
    CASES = 20, /* enough for select to allocate */
};

struct line {
    clf_channel *channel;
    atomic_uint next;
    atomic_uchar sent[ITEMS], received[ITEMS];
};

static int pass(struct line *line, int operation, unsigned *item, uint64_t *seed)
{
    clf_deadline deadline = any_deadline(seed);
    if (random_below(seed, 4))
        return operation == CLF_SEND ? clf_channel_send(line->channel, item, deadline)
                                     : clf_channel_receive(line->channel, item, deadline);
    clf_case cases[CASES] = {0};
    unsigned live = random_below(seed, CASES);
    cases[live] = (clf_case){.channel = line->channel, .item = item, .operation = operation};
    int chosen = clf_select(cases, live + 1, deadline);
    REQUIRE(chosen < 0 || chosen == (int)live);
    return chosen < 0 ? chosen : cases[live].result;
}

static void send_items(void *arg, uint64_t *seed)
{
    struct line *line = arg;
    for (unsigned item; (item = line->next++) < ITEMS;) {
        int error;
        while (must_retry(error = pass(line, CLF_SEND, &item, seed)))
            continue;
        if (error == -ECANCELED)
            return;
        REQUIRE(!error);
        line->sent[item]++;
    }
}

static void receive_items(void *arg, uint64_t *seed)
{
    struct line *line = arg;
    for (;;) {
        unsigned item = ITEMS;
        int error = pass(line, CLF_RECEIVE, &item, seed);
        if (error == -EPIPE || error == -ECANCELED)
            return;
        REQUIRE(error ? must_retry(error) : item < ITEMS);
        if (!error)
            line->received[item]++;
    }
}

static void audit(const struct line *line)
{
    unsigned sent = 0, received = 0;
    for (unsigned item = 0; item < ITEMS; item++) {
        bool is_lost = line->received[item] < line->sent[item];
        bool is_doubled = line->received[item] > line->sent[item];
        REQUIRE(!is_lost);
        REQUIRE(!is_doubled);
        sent += line->sent[item];
        received += line->received[item];
    }
    count(ITEMS_SENT, sent);
    count(ITEMS_RECEIVED, received);
}

void pass_items(uint64_t *seed)
{
    struct line line = {0};
    size_t capacity = 4 * (size_t)random_below(seed, 3);
    for (int error; (error = clf_channel_create(&line.channel, sizeof(unsigned), capacity));)
        REQUIRE(was_refused(error));
    struct job senders[PAIRS], receivers[PAIRS];
    for (unsigned i = 0; i < PAIRS; i++) {
        job_start(&senders[i], send_items, &line, seed);
        job_start(&receivers[i], receive_items, &line, seed);
    }
    pause_up_to(200, seed);
    job_cancel(&senders[random_below(seed, PAIRS)]);
    job_cancel(&receivers[random_below(seed, PAIRS)]);
    for (unsigned i = 0; i < PAIRS; i++)
        job_join(&senders[i]);
    REQUIRE(clf_channel_close(line.channel) == 0);
    for (unsigned i = 0; i < PAIRS; i++)
        job_join(&receivers[i]);
    clf_channel_destroy(line.channel);
    audit(&line);
}
