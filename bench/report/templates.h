#ifndef CLF_BENCH_TEMPLATES_H
#define CLF_BENCH_TEMPLATES_H

#ifdef __cplusplus
extern "C"
#endif
    void
    add_part(unsigned (*run)(unsigned seed));

#endif
