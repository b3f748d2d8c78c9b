/* Where the library keeps its own descriptors. A program counts on the lowest numbers: a daemon
 * closes 0 to 2 and reopens them, or calls dup2 on 3 and up, and select takes only those below
 * 1,024. So ours move to higher numbers as soon as they are opened. Signal-safe, and keeps errno.
 */
#ifndef CLF_BASE_OWN_FD_H
#define CLF_BASE_OWN_FD_H

/* Takes a new descriptor, and returns its new number, which is close-on-exec and above 2. If there
 * is no such number, it closes the descriptor and returns -EMFILE. A negative `fd` is returned. */
int clf__own_fd(int fd);

/* Grows the process's table of descriptors to hold ours. Once a process has a second thread, each
 * growth waits for an RCU grace period, which takes milliseconds. */
void clf__own_fd_make_room(void);

#endif
