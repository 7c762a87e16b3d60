// A library for HSA_TOOLS_LIB that says when it is loaded.
#include <stdbool.h>
#include <stdio.h>

bool OnLoad(void) { return fputs("the user's tool is loaded\n", stderr) >= 0; }
