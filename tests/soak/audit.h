/* The checks for leaks and for growth. */
#ifndef CLF_TEST_SOAK_AUDIT_H
#define CLF_TEST_SOAK_AUDIT_H

#include <clearfiber.h>

/* With no runtime and no tool running. The first call sets what every later one must find. */
void audit_holdings(void);

/* Calls work(arg, until) again and again until `end`, and fails if resident memory grew after the
 * first fifth of that time. No call is given more than two seconds. */
void audit_growth(const char *name, void (*work)(void *arg, clf_deadline until), void *arg,
                  clf_deadline end);

#endif
