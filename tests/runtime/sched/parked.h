/* Parks as many guarded fibers as it can, for the tests of limits. */
#ifndef CLF_TEST_PARKED_H
#define CLF_TEST_PARKED_H

#include <clearfiber.h>

/* Spawns up to `wanted`, each with a timer pending, and waits until all that were spawned have
 * started. Returns how many, and the error that stopped it or 0. */
size_t parked_spawn(size_t wanted, int *error);

/* Wakes them. Each checks its guard, and must end. */
void parked_finish(void);

#endif
