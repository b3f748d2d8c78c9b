/* Stands between the libraries and the system, to refuse requests and count what is held. */
#ifndef CLF_TEST_SOAK_SYSTEM_H
#define CLF_TEST_SOAK_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct holdings {
    long blocks, mapped_bytes, threads;
};
struct holdings system_holdings(void);

/* From now on one request in `odds` fails; with 0, none. */
void system_refuse(unsigned odds, uint64_t seed);

/* While set, the calling thread's requests succeed. */
void system_spare_this_thread(bool is_spared);

/* For the soak's own threads. */
pthread_t system_start_thread(void *(*fn)(void *), void *arg);

/* Whether that is how a call reports a refused request. If so, it pauses for a retry. */
bool was_refused(long result);

/* For a call that must either return 0 or be refused. */
bool succeeded(int result);

#endif
