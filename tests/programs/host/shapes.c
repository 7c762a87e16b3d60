#include "shapes.h"

#include <stdlib.h>

static __thread int calls_in_thread = 100;
static const struct polygon *compared;

int count_call(void) {
    calls_in_thread += 1;
    return calls_in_thread;
}

int scaled(int value, int factor) {
    int product = value * factor;
    return product;
}

static int by_weight(const void *left, const void *right) {
    int first = *(const int *)left, second = *(const int *)right;
    return compared->weights[first] - compared->weights[second]; // CRASH
}

// The crash comes beneath qsort, which is optimised and has no debug information.
int weigh(const struct polygon *shape, int count) {
    int order[4] = {3, 1, 2, 0};
    compared = shape;
    qsort(order, count, sizeof order[0], by_weight);
    return order[0];
}
