/* clearfiber: fibers whose stacks every profiler and debugger can read.
 * Failures are negative errno values; no caller needs `errno`. */
#ifndef CLEARFIBER_H
#define CLEARFIBER_H

#include <clearfiber/base.h>
#include <clearfiber/buffered.h>
#include <clearfiber/channel.h>
#include <clearfiber/coro.h>
#include <clearfiber/cxx/abi.h>
#include <clearfiber/deadline.h>
#include <clearfiber/dump.h>
#include <clearfiber/fiber.h>
#include <clearfiber/flight.h>
#include <clearfiber/io.h>
#include <clearfiber/net.h>
#include <clearfiber/observe.h>
#include <clearfiber/runtime.h>
#include <clearfiber/stack.h>
#include <clearfiber/sync.h>
#include <clearfiber/ticker.h>
#include <clearfiber/watchdog.h>

#endif
