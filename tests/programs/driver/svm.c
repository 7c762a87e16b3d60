// Has every GPU of one OpenCL context walk a list in each kind of shared virtual memory, and add to a buffer.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>

#include "check.h"

enum { NODES = 50 };

typedef struct Node {
    struct Node *next;
    int value;
} Node;

static const char *SOURCE = "typedef struct Node { global struct Node *next; int value; } Node;\n"
                            "kernel void walk(global Node *node, global int *visits) {\n"
                            "    for (; node; node = node->next) node->value *= 2, ++*visits;\n"
                            "}\n";

int main(void) {
    cl_platform_id platform;
    cl_device_id gpus[2];
    cl_uint count;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 2, gpus, &count));
    CHECK(count == 2);
    cl_context context = clCreateContext(NULL, count, gpus, NULL, NULL, NULL);
    cl_command_queue queues[2];
    for (int gpu = 0; gpu < 2; gpu++) queues[gpu] = clCreateCommandQueueWithProperties(context, gpus[gpu], NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL));
    cl_kernel walk = clCreateKernel(program, "walk", NULL);
    int visits = 0;
    cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof visits, &visits, NULL);
    OK(clSetKernelArg(walk, 1, sizeof counter, &counter));

    const cl_svm_mem_flags kinds[] = {0, CL_MEM_SVM_FINE_GRAIN_BUFFER};
    for (int kind = 0; kind < 2; kind++) {
        Node *list = clSVMAlloc(context, kinds[kind], NODES * sizeof *list, 0);
        CHECK(list);
        OK(clEnqueueSVMMap(queues[0], CL_TRUE, CL_MAP_WRITE, list, NODES * sizeof *list, 0, NULL, NULL));
        for (int i = 0; i < NODES; i++) list[i] = (Node){i + 1 < NODES ? &list[i + 1] : NULL, i};
        OK(clEnqueueSVMUnmap(queues[0], list, 0, NULL, NULL));
        OK(clSetKernelArgSVMPointer(walk, 0, list));
        for (int gpu = 0; gpu < 2; gpu++) {
            OK(clEnqueueNDRangeKernel(queues[gpu], walk, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
            OK(clFinish(queues[gpu]));
        }
        OK(clEnqueueSVMMap(queues[1], CL_TRUE, CL_MAP_READ, list, NODES * sizeof *list, 0, NULL, NULL));
        for (int i = 0; i < NODES; i++) CHECK(list[i].value == 4 * i);
    }
    OK(clEnqueueReadBuffer(queues[0], counter, CL_TRUE, 0, sizeof visits, &visits, 0, NULL, NULL));
    CHECK(visits == 4 * NODES);
    puts("right");
}
