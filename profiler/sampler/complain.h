/* Reports failures that have no caller to be returned to. */
#ifndef CLF_SAMPLER_COMPLAIN_H
#define CLF_SAMPLER_COMPLAIN_H

/* Prints "clearfiber: the sampler WHAT SUBJECT: CAUSE" on standard error. Signal-safe. */
void clf__complain(const char *what, const char *subject, int error);

#endif
