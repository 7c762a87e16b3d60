// How the hosts run the kernels of kernels.cl.
#pragma once
#include <string.h>
#include <unistd.h>

#include "../driver/check.h"

enum { N = 1000,
       BYTES = N * sizeof(int),
       GROUPS = 4,
       GROUP_SIZE = 256 };

static const int *counting(void) {
    static int numbers[N];
    for (int i = 0; i < N; i++) numbers[i] = i;
    return numbers;
}
