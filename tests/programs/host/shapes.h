// A library that the host tests load, step into and crash in.
#pragma once

struct polygon {
    const char *name;
    int corners;
    double sides[3];
    const int *weights;
};

int scaled(int value, int factor);
int weigh(const struct polygon *shape, int count);
int count_call(void);
