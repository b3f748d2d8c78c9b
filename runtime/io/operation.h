/* One system call's worth of I/O, which either back end can carry out. */
#ifndef CLF_IO_OPERATION_H
#define CLF_IO_OPERATION_H

#include <clearfiber/io.h>

#define CLF_AT_POSITION (-1) /* an offset that means the descriptor's file position */

struct clf_operation {
    enum {
        CLF_RECEIVE_MESSAGE,
        CLF_SEND_MESSAGE,
        CLF_READ_FILE,
        CLF_WRITE_FILE,
        CLF_SYNC_FILE,
        CLF_SYNC_DATA,
        CLF_ALLOCATE,
    } kind;
    int fd;
    int flags;              /* MSG_ or RWF_ flags, or an allocation's mode */
    bool is_plain;          /* the message is one buffer and nothing else, which is cheaper */
    struct msghdr *message; /* the buffers of any transfer */
    int64_t offset;
    int64_t length; /* of an allocation; or of the buffers, for a receive or a device */
};

/* Makes the system call, again if a signal interrupts it. One on a socket never blocks. */
ssize_t clf__operation_call(const struct clf_operation *operation);

bool clf__is_stream(int fd);

/* Whether the program runs under a sanitizer, which must see each transfer: it intercepts libc to
 * check buffers and to learn of ordering. */
bool clf__is_sanitized(void);

#endif
