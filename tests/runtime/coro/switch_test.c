/* Values, order and state across every kind of switch. */
#include "support/child.h"
#include "support/random.h"
#include "support/test.h"

#include <clearfiber.h>
#include <pthread.h>

#define VALUE(number) ((void *)(intptr_t)(number))
#define NUMBER(value) ((intptr_t)(value))

static clf_coro *create(clf_coro_fn *fn, uint64_t flags)
{
    clf_coro *coro;
    clf_coro_options options = {.flags = flags};
    REQUIRE(clf_coro_create(&coro, fn, &options) == 0);
    return coro;
}

static void *sum_until_zero(clf_coro *self, void *arg)
{
    intptr_t sum = 0;
    for (; arg; arg = clf_coro_suspend(self, VALUE(sum)))
        sum += NUMBER(arg);
    return VALUE(-sum);
}

TEST(values_pass_both_ways)
{
    clf_coro *coro = create(sum_until_zero, 0);
    assert_false(clf_coro_done(coro));
    assert_int_equal(NUMBER(clf_coro_resume(coro, VALUE(5))), 5);
    assert_int_equal(NUMBER((clf_coro_resume)(coro, VALUE(7))), 12);
    assert_false(clf_coro_done(coro) || (clf_coro_done)(coro));
    assert_int_equal(NUMBER(clf_coro_resume(coro, NULL)), -12);
    assert_true(clf_coro_done(coro) && (clf_coro_done)(coro));
    clf_coro_destroy(coro);
}

static void *nest(clf_coro *self, void *depth)
{
    if (!depth)
        return clf_coro_suspend(self, VALUE(1000));
    clf_coro *inner = create(nest, 0);
    void *value = clf_coro_resume(inner, VALUE(NUMBER(depth) - 1));
    value = clf_coro_resume(inner, clf_coro_suspend(self, VALUE(NUMBER(value) + 1)));
    REQUIRE(clf_coro_done(inner));
    clf_coro_destroy(inner);
    return VALUE(NUMBER(value) + 1);
}

TEST(coroutines_nest)
{
    clf_coro *coro = create(nest, 0);
    assert_int_equal(NUMBER(clf_coro_resume(coro, VALUE(100))), 1100);
    assert_int_equal(NUMBER(clf_coro_resume(coro, VALUE(2000))), 2100);
    clf_coro_destroy(coro);
}

static void *suspend_outer(clf_coro *self, void *outer)
{
    (void)self;
    return clf_coro_suspend(outer, VALUE(1));
}

static void *run_inner(clf_coro *self, void *inner)
{
    return VALUE(NUMBER(clf_coro_resume(inner, self)) + 10);
}

TEST(an_inner_coroutine_can_suspend_an_outer_one)
{
    clf_coro *outer = create(run_inner, 0), *inner = create(suspend_outer, 0);
    assert_int_equal(NUMBER(clf_coro_resume(outer, inner)), 1);
    assert_int_equal(NUMBER(clf_coro_resume(outer, VALUE(2))), 12);
    assert_true(clf_coro_done(outer) && clf_coro_done(inner));
    clf_coro_destroy(outer);
    clf_coro_destroy(inner);
}

static clf_coro *ran_on_top_of;

static void *triple(clf_coro *self, void *value)
{
    ran_on_top_of = self;
    return VALUE(NUMBER(value) * 3);
}

static void *suspend_on_top(clf_coro *self, void *value)
{
    return clf_coro_suspend(self, VALUE(-NUMBER(value)));
}

TEST(a_function_runs_on_top)
{
    clf_coro *coro = create(sum_until_zero, 0);
    assert_int_equal(NUMBER(clf_coro_resume_with(coro, triple, VALUE(1))), 3);
    assert_ptr_equal(ran_on_top_of, coro);
    assert_int_equal(NUMBER(clf_coro_resume_with(coro, triple, VALUE(10))), 33);
    assert_int_equal(NUMBER(clf_coro_resume_with(coro, suspend_on_top, VALUE(8))), -8);
    assert_int_equal(NUMBER(clf_coro_resume(coro, VALUE(100))), 133);
    assert_int_equal(NUMBER(clf_coro_resume_with(coro, NULL, VALUE(1))), 134);
    clf_coro_destroy(coro);
}

static void *resume_with_one(void *coro)
{
    return clf_coro_resume(coro, VALUE(1));
}

TEST(any_thread_may_resume)
{
    clf_coro *coro = create(sum_until_zero, 0);
    for (intptr_t i = 1; i <= 4; i++) {
        pthread_t thread;
        void *sum;
        assert_int_equal(pthread_create(&thread, NULL, resume_with_one, coro), 0);
        assert_int_equal(pthread_join(thread, &sum), 0);
        assert_int_equal(NUMBER(sum), i);
    }
    clf_coro_destroy(coro);
}

/* Every player makes random moves. A model says who must run next, and with what. */
enum {
    PLAYERS = 8,
    MOVES = 20000,
    MAIN = -1
};
static struct {
    clf_coro *players[PLAYERS];
    bool busy[PLAYERS];
    int resumer[PLAYERS];
    int next;
    intptr_t moves;
    uint64_t seed;
} game;

static void *pass_to(int next)
{
    game.next = next;
    return VALUE(++game.moves);
}

static void *step_back(clf_coro *self, void *value)
{
    REQUIRE(self == game.players[game.next]);
    return VALUE(NUMBER(value) - 1);
}

static void *play(clf_coro *self, void *value);

static clf_coro *start_playing(int player, int resumer)
{
    if (!game.players[player] || clf_coro_done(game.players[player])) {
        clf_coro_destroy(game.players[player]);
        game.players[player] = create(play, random_below(&game.seed, 3) ? 0 : CLF_CORO_OWN_FP);
    }
    game.busy[player] = true;
    game.resumer[player] = resumer;
    return game.players[player];
}

static void *resume_somehow(int player, int resumer)
{
    clf_coro *coro = start_playing(player, resumer);
    switch (random_below(&game.seed, 3)) {
    case 0:
        return clf_coro_resume(coro, pass_to(player));
    case 1:
        return (clf_coro_resume)(coro, pass_to(player));
    default:
        return clf_coro_resume_with(coro, step_back, VALUE(NUMBER(pass_to(player)) + 1));
    }
}

static void *play(clf_coro *self, void *value)
{
    for (int me = game.next;;) {
        REQUIRE(game.next == me && self == game.players[me] && NUMBER(value) == game.moves);
        int other = (int)random_below(&game.seed, PLAYERS);
        unsigned move = random_below(&game.seed, game.busy[other] ? 3 : 6);
        game.busy[me] = move == 3;
        if (move == 0)
            return pass_to(game.resumer[me]);
        if (move == 1)
            value = clf_coro_suspend(self, pass_to(game.resumer[me]));
        else if (move == 2)
            value = (clf_coro_suspend)(self, pass_to(game.resumer[me]));
        else if (move == 3)
            value = resume_somehow(other, me);
        else if (move == 4)
            value = clf_coro_transfer(self, start_playing(other, game.resumer[me]), pass_to(other));
        else
            value =
                (clf_coro_transfer)(self, start_playing(other, game.resumer[me]), pass_to(other));
    }
}

TEST(random_switches_follow_the_model)
{
    game.seed = 1;
    while (game.moves < MOVES) {
        void *value = resume_somehow((int)random_below(&game.seed, PLAYERS), MAIN);
        assert_int_equal(game.next, MAIN);
        assert_int_equal(NUMBER(value), game.moves);
    }
    for (int i = 0; i < PLAYERS; i++)
        clf_coro_destroy(game.players[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_pass_both_ways),
        cmocka_unit_test(coroutines_nest),
        cmocka_unit_test(an_inner_coroutine_can_suspend_an_outer_one),
        cmocka_unit_test(a_function_runs_on_top),
        cmocka_unit_test(any_thread_may_resume),
        cmocka_unit_test(random_switches_follow_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
