/* Shared by the program and its library, which gives dwz something to move. */
struct tally {
    volatile unsigned long sum, rounds, spare[4];
};

static inline __attribute__((always_inline)) void innermost(struct tally *tally)
{
    tally->sum += tally->rounds;
}

static inline __attribute__((always_inline)) void middle(struct tally *tally, unsigned long rounds)
{
    for (tally->rounds = 0; tally->rounds < rounds; tally->rounds++)
        innermost(tally);
}

void in_library(struct tally *tally, unsigned long rounds);
