/* No value in a register is lost to a switch: of any kind, met by any other, on any route. */
#include "hold.h"
#include "support/test.h"
#include "values.h"

#include <pthread.h>

#define ROUNDS 3
#define COUNT(array) (sizeof(array) / sizeof(array)[0])

/* The thread resumes `first`, which transfers to `second`, which suspends. */
struct game {
    holder *resume, *suspend, *transfer;
    uint64_t first_flags, second_flags;
    clf_coro *first, *second;
    unsigned held, changed;
};

static struct game game;

static void hold(holder *function, clf_coro *coro, clf_coro *to)
{
    uint64_t seed = ++game.held * UINT64_C(0x9e3779b97f4a7c15);
    unsigned changed = call_with_patterns(coro, to, seed, function);
    game.changed += changed;
}

static void *keep_transferring(clf_coro *self, void *value)
{
    for (int i = 0; i < ROUNDS; i++)
        hold(game.transfer, self, game.second);
    overwrite_scratch_registers();
    return value;
}

static void *keep_suspending(clf_coro *self, void *value)
{
    for (int i = 0; i < ROUNDS; i++)
        hold(game.suspend, self, NULL);
    overwrite_scratch_registers();
    return value;
}

static void *keep_resuming(void *unused)
{
    while (!clf_coro_done(game.first))
        hold(game.resume, game.first, NULL);
    hold(game.resume, game.second, NULL);
    return unused;
}

/* On a new thread, so that the first resume takes the slow path. */
static void play(void)
{
    pthread_t thread;
    clf_coro_options options = {.flags = game.first_flags};
    assert_int_equal(clf_coro_create(&game.first, keep_transferring, &options), 0);
    options.flags = game.second_flags;
    assert_int_equal(clf_coro_create(&game.second, keep_suspending, &options), 0);
    assert_int_equal(pthread_create(&thread, NULL, keep_resuming, NULL), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);

    assert_int_equal(game.changed, 0);
    assert_int_equal(game.held, 3 * ROUNDS + 2);
    assert_true(clf_coro_done(game.second));
    clf_coro_destroy(game.first);
    clf_coro_destroy(game.second);
}

static void play_every_game(const struct holders *set)
{
    for (size_t r = 0; r < COUNT(set->resume); r++)
        for (size_t s = 0; s < COUNT(set->suspend); s++)
            for (size_t t = 0; t < COUNT(set->transfer); t++)
                for (unsigned own_fp = 0; own_fp < 4; own_fp++) {
                    game = (struct game){.resume = set->resume[r],
                                         .suspend = set->suspend[s],
                                         .transfer = set->transfer[t],
                                         .first_flags = own_fp & 1 ? CLF_CORO_OWN_FP : 0,
                                         .second_flags = own_fp & 2 ? CLF_CORO_OWN_FP : 0};
                    play();
                }
}

TEST(integer_fp_and_vector_values_survive)
{
    play_every_game(&narrow_holders);
}

TEST(values_in_registers_enabled_by_attribute_survive)
{
    if (!WIDE_REGISTERS_EXIST()) {
        print_message("not run: this CPU lacks " WIDE_REGISTERS "\n");
        return;
    }
    play_every_game(&wide_holders);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_fp_and_vector_values_survive),
        cmocka_unit_test(values_in_registers_enabled_by_attribute_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
