/* O_DIRECT. A topic of its own, since the aarch64 guest has no disk. */
#include "runtime/io/io.h"

ANYWHERE_TEST(direct_transfers_work_when_aligned)
{
    static _Alignas(4096) unsigned char out[8192], in[8192];
    int fd = clf_open("direct", O_RDWR | O_CREAT | O_TRUNC | O_DIRECT, 0600, CLF_FOREVER);
    if (fd == -EINVAL)
        skip_because("the file system of /tmp has no O_DIRECT");
    write_pattern(out, sizeof out, 0);
    EQUAL(clf_write(fd, out, sizeof out, CLF_FOREVER), sizeof out);
    EQUAL(lseek(fd, 0, SEEK_CUR), sizeof out);
    EQUAL(clf_pread(fd, in, sizeof in, 4096, CLF_FOREVER), 4096);
    REQUIRE(is_pattern(in, 4096, 4096));
    long misaligned = pread(fd, in + 1, 100, 1) < 0 ? -errno : 100;
    EQUAL(clf_pread(fd, in + 1, 100, 1, CLF_FOREVER), misaligned);
}
