#include "workloads.h"

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <clearfiber.h>

static void *count_once(clf_coro *, void *counter)
{
    ++*static_cast<long *>(counter);
    return nullptr;
}

double ours_lifecycle(long operations)
{
    long ran = 0;
    double start = bench_now_ns();
    for (long i = 0; i < operations; i++) {
        clf_coro *coro;
        if (clf_coro_create(&coro, count_once, nullptr) != 0)
            break;
        clf_coro_resume(coro, &ran);
        clf_coro_destroy(coro);
    }
    double cost = bench_now_ns() - start;
    bench_require(ran == operations, "every coroutine runs");
    return cost;
}

double boost_lifecycle(long operations)
{
    using boost::context::fiber;
    static boost::context::pooled_fixedsize_stack pool(CLF_STACK_SIZE_DEFAULT);
    long ran = 0;
    double start = bench_now_ns();
    for (long i = 0; i < operations; i++)
        fiber(std::allocator_arg, pool, [&ran](fiber &&resumer) {
            ran++;
            return std::move(resumer);
        }).resume();
    double cost = bench_now_ns() - start;
    bench_require(ran == operations, "every coroutine runs");
    return cost;
}
