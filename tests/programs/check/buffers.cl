// What with_opencl.c runs on each kind of buffer. Findings are marked as in kernels.cl.
#define TAKE(name)                                                    \
    kernel void name(global int *data, global int *sink, int count) { \
        int i = get_global_id(0);                                     \
        if (i < count) sink[i] = data[i];                             \
    }

TAKE(correct)
TAKE(used_in_place) // expect: out-of-bounds 1 "0 bytes past 4000 bytes of registered memory"
TAKE(allocated_on_the_host) // expect: out-of-bounds 1 "0 bytes past 4000 bytes"
TAKE(half_copied) // expect: uninitialized 500
TAKE(last_part) // expect: out-of-bounds 1 "0 bytes past a 4000-byte allocation"
TAKE(coarse_grained) // expect: out-of-bounds 1 "0 bytes past a 4000-byte allocation"
TAKE(fine_grained) // expect: out-of-bounds 1 "0 bytes past a 4000-byte allocation"
TAKE(released) // expect: use-after-free 1000

kernel void produce(global int *data, global int *sink, int count) {
    int i = get_global_id(0);
    if (i < count) data[i] += 1;
}
