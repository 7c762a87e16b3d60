// A kernel with a loop and a call. It needs no headers, so it compiles in a moment for any GPU.
#define DEVICE __attribute__((device, noinline))

struct dim3 {
    unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct ihipStream_t *);

DEVICE int steps(int value) {
    int count = 0;
    for (; value > 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    return count;
}

__attribute__((global)) void collatz(int *values, short offset) {
    int index = __builtin_amdgcn_workitem_id_x();
    values[index] = steps(values[index] + offset);
}
