/* The fixture library of old_fcontext.c. */
#ifndef CLF_TEST_OLD_FCONTEXT_H
#define CLF_TEST_OLD_FCONTEXT_H

/* Passes values to a context and back, and returns 42 if all arrive. */
int use_old_fcontext(void);

/* What that gave in the library's constructor, which runs before a preloaded library's. */
int old_fcontext_at_start(void);

#endif
