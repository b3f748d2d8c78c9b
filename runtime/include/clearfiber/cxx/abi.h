/* What the library exports for <clearfiber.hpp> alone. Programs do not call these, but their
 * binaries do, so all of this is ABI, fixed for the life of the SONAME. */
#ifndef CLEARFIBER_CXX_ABI_H
#define CLEARFIBER_CXX_ABI_H

#include <clearfiber/channel.h>
#include <clearfiber/fiber.h>

/* Each fiber has a room: memory for its closure and its result, which therefore need no allocation.
 * It lasts until the fiber has ended and its last handle has been released. */
enum {
    CLF__ROOM_SIZE = 128,
    CLF__ROOM_ALIGNMENT = 64,
};

typedef struct clf__reservation {
    clf_fiber *fiber; /* NULL if there is no memory */
    void *room;
} clf__reservation;

/* Takes the record of a fiber to come, so that its room can be filled before it is queued. */
CLF_API clf__reservation clf__fiber_reserve(void);

/* Gives back a record that was not spawned. */
CLF_API void clf__fiber_unreserve(clf_fiber *fiber);

/* As clf_spawn_sized, on a reserved record, with its room as the argument. If `is_joinable`,
 * `fiber` becomes a handle. After a failure the record is still reserved. */
CLF_API int clf__spawn_reserved(clf_fiber *fiber, clf_fn *fn, void *room, bool is_joinable,
                                const clf_spawn_options *options, size_t options_size);

/* As clf_join, but keeps the handle, and with it the room. */
CLF_API int clf__fiber_await(clf_fiber *fiber, clf_deadline deadline);

/* Constructs an item at `to` by moving from `from`. If `is_buffered`, `from` lies in the channel,
 * and must be destroyed too. It runs under the channel's lock. */
typedef void clf__mover(void *to, void *from, bool is_buffered);

/* Makes a new channel move its items with `mover`, and not copy their bytes. They must be larger
 * than a pointer, and no receive may drop one. */
CLF_API void clf__channel_set_mover(clf_channel *channel, clf__mover *mover);

#endif
