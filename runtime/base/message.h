/* The library's messages on standard error. */
#ifndef CLF_BASE_MESSAGE_H
#define CLF_BASE_MESSAGE_H

/* Prints one line on standard error, with control characters replaced. It does not allocate. */
__attribute__((cold, format(printf, 1, 2))) void clf__print(const char *format, ...);

/* Prints "clearfiber: " and the message on standard error, and aborts. */
__attribute__((noreturn, cold, format(printf, 1, 2))) void clf__fatal(const char *format, ...);

#endif
