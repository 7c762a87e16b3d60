// Checks that end the program with status 1, and say where.
#pragma once
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            exit(1);                                                                \
        }                                                                           \
    } while (0)

// For HIP, hiprtc and HSA calls, which all return 0 on success.
#define OK(call) CHECK((call) == 0)
