// clearfiber for C++17 and later. One rule covers every wait:
//
//   Cancellation is thrown, as clf::cancelled, by any call that can wait, except by a lock or a
//   destructor. A timeout is returned, and never thrown.
//
// Any other failure throws std::system_error. docs/cxx.md is the manual.
#ifndef CLEARFIBER_HPP
#define CLEARFIBER_HPP

#include <clearfiber.h>

#include <clearfiber/cxx/blocking.hpp>
#include <clearfiber/cxx/buffered.hpp>
#include <clearfiber/cxx/channel.hpp>
#include <clearfiber/cxx/condition_variable.hpp>
#include <clearfiber/cxx/coroutine.hpp>
#include <clearfiber/cxx/counters.hpp>
#include <clearfiber/cxx/descriptor.hpp>
#include <clearfiber/cxx/fiber.hpp>
#include <clearfiber/cxx/fiber_local.hpp>
#include <clearfiber/cxx/flight.hpp>
#include <clearfiber/cxx/future.hpp>
#include <clearfiber/cxx/group.hpp>
#include <clearfiber/cxx/intercept.hpp>
#include <clearfiber/cxx/metrics.hpp>
#include <clearfiber/cxx/mutex.hpp>
#include <clearfiber/cxx/net.hpp>
#include <clearfiber/cxx/runtime.hpp>
#include <clearfiber/cxx/select.hpp>
#include <clearfiber/cxx/this_fiber.hpp>
#include <clearfiber/cxx/ticker.hpp>

#endif
