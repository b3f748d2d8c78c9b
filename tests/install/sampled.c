/* A user's program that profiles itself, without fibers, into the file that it is given. */
#include <clearfiber/sampler.h>

#include <stdio.h>

int main(int argc, char **argv)
{
    int error = argc == 2 ? clf_sampler_start(argv[1], NULL) : -EINVAL;
    if (!error)
        error = clf_sampler_stop();
    if (error)
        fprintf(stderr, "sampled: error %d\n", error);
    return error ? 1 : 0;
}
