// Ordinary blocking libraries on fibers. A program that uses this links libclearfiber-intercept.
#ifndef CLEARFIBER_CXX_INTERCEPT_HPP
#define CLEARFIBER_CXX_INTERCEPT_HPP

#include <clearfiber/cxx/deadline.hpp>
#include <clearfiber/intercept.h>

namespace clf
{

// While it lives, libc's blocking calls park the fiber. On a plain thread it does nothing.
class scoped_intercept : detail::immovable
{
public:
    scoped_intercept() noexcept
    {
        clf_intercept_begin();
    }
    // The library's waits on sockets, pipes and polls fail with ETIMEDOUT at `until`.
    explicit scoped_intercept(deadline until) : scoped_intercept()
    {
        if (clf_self())
            check(clf_intercept_deadline(until), "clf::scoped_intercept");
    }
    ~scoped_intercept()
    {
        clf_intercept_end();
    }
};

} // namespace clf

#endif
