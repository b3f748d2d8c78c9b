#include "workloads.h"

#define SWITCHES(title, our_workload, workload, least_ratio)                    \
    {                                                                           \
        .name = (title), .peer_name = "jump_fcontext", .ours = (our_workload),  \
        .peer = boost_##workload, .operations = 400000, .target = (least_ratio) \
    }

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        SWITCHES("ping-pong", ours_ping_pong, ping_pong, 4),
        {.name = "ping-pong",
         .peer_name = "limit: a jump",
         .ours = ours_ping_pong,
         .peer = bare_ping_pong,
         .operations = 400000,
         .target = 1 / 1.3},
        SWITCHES("ping-pong, own FP state", own_fp_ping_pong, ping_pong, 1),
        SWITCHES("ping-pong, 7 values live on each side", ours_live_values, live_values, 1),
        SWITCHES("ping-pong, out of line", out_of_line_ping_pong, ping_pong, 1),
        SWITCHES("hub: 1,000 coroutines, 4 calls deep", ours_hub, hub, 3),
        SWITCHES("hub, 4 different call chains", ours_mixed_hub, mixed_hub, 1),
#ifdef WITH_LIFECYCLE
        {.name = "create, run, destroy; only ours guarded",
         .peer_name = "Boost, pooled",
         .ours = ours_lifecycle,
         .peer = boost_lifecycle,
         .operations = 100000,
         .target = 1},
#endif
    };
    return bench_main(argc, argv,
                      "Coroutines, " TITLE
                      ". Boost always switches FP control state; we do on request.",
                      cases, sizeof cases / sizeof *cases);
}
