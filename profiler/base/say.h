/* Messages to the user. Standard output is kept for results. */
#ifndef CLF_BASE_SAY_H
#define CLF_BASE_SAY_H

/* Prints "clearfiber: " and the message on standard error, escaped so that it stays one line. */
void clf_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
