// The workloads on one worker, by the C calls and by Boost.Fiber.
#include "sides.hpp"

#define FOR_BOTH(workload) FOR_SIDE(ours, Ours, workload) FOR_SIDE(boost, Boost, workload)

FOR_BOTH(yield)
FOR_BOTH(mispredicted_yield)
FOR_BOTH(deep_yield)
FOR_BOTH(yield_beside_timer)
FOR_BOTH(spawn)
FOR_BOTH(channel)
FOR_BOTH(deadline)
FOR_BOTH(one_deadline)
FOR_BOTH(mutex)
