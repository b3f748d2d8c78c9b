// Counters for a dashboard, as structs or as Prometheus text.
#ifndef CLEARFIBER_CXX_METRICS_HPP
#define CLEARFIBER_CXX_METRICS_HPP

#include <clearfiber/cxx/error.hpp>
#include <clearfiber/observe.h>
#include <clearfiber/stack.h>

#include <cstdlib>
#include <memory>
#include <string>

namespace clf
{

// Null means the calling fiber's runtime; for a plain thread, the only one running.
inline clf_counters runtime_counters(clf_runtime *of = nullptr)
{
    clf_counters result;
    check(clf_counters_read(of, &result), "clf::runtime_counters");
    return result;
}

inline clf_counters worker_counters(unsigned worker, clf_runtime *of = nullptr)
{
    clf_counters result;
    check(clf_worker_counters_read(of, worker, &result), "clf::worker_counters");
    return result;
}

inline clf_pool_counters pool_counters(const clf_blocking_pool *of)
{
    clf_pool_counters result;
    check(clf_pool_counters_read(of, &result), "clf::pool_counters");
    return result;
}

inline clf_stack_counters stack_counters()
{
    clf_stack_counters result;
    check(clf_stack_counters_read(&result), "clf::stack_counters");
    return result;
}

// All of them, for the whole process. Serve it as CLF_METRICS_CONTENT_TYPE.
inline std::string metrics()
{
    struct freeing {
        void operator()(char *text) const noexcept
        {
            std::free(text);
        }
    };
    char *text;
    std::size_t length;
    check(clf_metrics_format(&text, &length), "clf::metrics");
    const std::unique_ptr<char, freeing> owner(text);
    return {text, length};
}

} // namespace clf

#endif
