/* A pipeline of generators that finds the widest gap between primes below a limit:
 *
 *     candidates -> primes -> widening_gaps -> main
 *
 * Each stage is a plain loop on its own stack, and pulls from the one before it.
 * To see them in a profile: perf record -g example_pipeline; perf report */
#include <clearfiber.h>
#include <stdio.h>
#include <stdlib.h>

struct gap {
    unsigned from, to;
};

/* A stage gives pointers into its own stack, which stay valid until it next runs,
 * and then NULL. Its first resume tells it its input; later ones are ignored. */
struct stage {
    clf_coro *coro;
    void *input;
};

static void *pull(struct stage *stage)
{
    return clf_coro_resume(stage->coro, stage->input);
}

static void *candidates(clf_coro *self, void *input)
{
    const unsigned *limit = input;
    for (unsigned n = 2; n < *limit; n += n == 2 ? 1 : 2)
        clf_coro_suspend(self, &n);
    return NULL;
}

static void *primes(clf_coro *self, void *input)
{
    for (unsigned *n; (n = pull(input));) {
        unsigned divisor = 3;
        while (divisor * divisor <= *n && *n % divisor != 0)
            divisor += 2;
        if (divisor * divisor > *n)
            clf_coro_suspend(self, n);
    }
    return NULL;
}

static void *widening_gaps(clf_coro *self, void *input)
{
    unsigned previous = 2, widest = 0;
    for (unsigned *prime; (prime = pull(input)); previous = *prime) {
        if (*prime - previous > widest) {
            widest = *prime - previous;
            clf_coro_suspend(self, &(struct gap){previous, *prime});
        }
    }
    return NULL;
}

static struct stage make_stage(clf_coro_fn *fn, void *input)
{
    struct stage stage = {.input = input};
    int error = clf_coro_create(&stage.coro, fn, NULL);
    if (error) {
        fprintf(stderr, "cannot make a coroutine: %s\n", clf_strerror(error));
        exit(1);
    }
    return stage;
}

int main(int argc, char **argv)
{
    unsigned long asked = argc > 1 ? strtoul(argv[1], NULL, 10) : 8000000;
    if (asked < 4 || asked > 1000000000) {
        fprintf(stderr, "usage: %s [LIMIT, from 4 to 1000000000]\n", argv[0]);
        return 2;
    }
    unsigned limit = (unsigned)asked;

    struct stage first = make_stage(candidates, &limit);
    struct stage second = make_stage(primes, &first);
    struct stage third = make_stage(widening_gaps, &second);

    struct gap widest = {0};
    for (const struct gap *gap; (gap = pull(&third));)
        widest = *gap;
    printf("The widest gap between primes below %u is %u to %u.\n", limit, widest.from, widest.to);

    clf_coro_destroy(third.coro);
    clf_coro_destroy(second.coro);
    clf_coro_destroy(first.coro);
    return 0;
}
