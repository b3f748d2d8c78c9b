// The places that fibers switch from. A server's fibers do not all run the same code, and a CPU
// predicts a switch far better if they do.
#ifndef CLF_BENCH_SCHED_CALL_SITES_HPP
#define CLF_BENCH_SCHED_CALL_SITES_HPP

#include <cstddef>
#include <cstdint>

constexpr unsigned SITES = 4;

// Keeps a function apart from its look-alikes, and its last call from being a tail call.
#define STAY_APART(id) __asm__ volatile("# %c0" : : "i"(id))

template <unsigned site, unsigned depth, class Switch> struct Chain {
    __attribute__((noinline)) static void descend(Switch leave)
    {
        Chain<site, depth - 1, Switch>::descend(leave);
        STAY_APART(site * 16 + depth);
    }
};

template <unsigned site, class Switch> struct Chain<site, 0, Switch> {
    __attribute__((always_inline)) static void descend(Switch leave)
    {
        leave();
    }
};

// A branch predictor tells sites apart by the lowest bits of their addresses. Copies of one loop
// have the same ones, which a program's sites seldom do, so `stagger` puts some nops in each.
template <unsigned site, unsigned depth, bool stagger, class Switch>
__attribute__((noinline)) void repeat_at(Switch leave, long laps)
{
    for (; laps > 0; laps--) {
        __asm__ volatile(".rept %c0\n\tnop\n\t.endr" : : "i"(stagger ? 3 * site : 0));
        Chain<site, depth, Switch>::descend(leave);
        STAY_APART(site * 16);
    }
}

// Calls `leave` `laps` times, each time `depth` calls deep. Shallow fibers take the sites in
// rotation. Deep ones take them in a fixed random order.
template <unsigned depth, bool stagger = true, class Switch>
void repeat_somewhere(Switch leave, size_t fiber, long laps)
{
    static void (*const sites[SITES])(Switch, long) = {
        repeat_at<0, depth, stagger, Switch>, repeat_at<1, depth, stagger, Switch>,
        repeat_at<2, depth, stagger, Switch>, repeat_at<3, depth, stagger, Switch>};
    uint64_t scrambled = fiber * 0x9e3779b97f4a7c15;
    scrambled = (scrambled ^ scrambled >> 32) * 0x9e3779b97f4a7c15 >> 40;
    sites[(depth == 0 ? fiber : scrambled) % SITES](leave, laps);
}

#endif
