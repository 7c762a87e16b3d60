// The least that holds GPU code, as a library or as a program.
#include <hip/hip_runtime.h>

__global__ void nothing() {}

int main() {}
