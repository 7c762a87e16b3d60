// opencl_host FILE: builds FILE and runs its kernel `scale` on work-items 16 to 143.
#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <stdio.h>

int main(int argc, char **argv) {
    static char text[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file || !fread(text, 1, sizeof text - 1, file))
        return 2;
    fclose(file);

    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL))
        return 3;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    const char *source = text;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &device, "", NULL, NULL))
        return 4;

    int numbers[144] = {500}, shift = 1000;
    float fractions[2] = {0.25f, 0.75f};
    cl_mem data = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    cl_mem factors = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof fractions, fractions, NULL);
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    size_t offset = 16, size = 128, group = 64;
    return clSetKernelArg(kernel, 0, sizeof data, &data) ||
           clSetKernelArg(kernel, 1, group * sizeof(int), NULL) ||
           clSetKernelArg(kernel, 2, sizeof factors, &factors) ||
           clSetKernelArg(kernel, 3, sizeof shift, &shift) ||
           clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &size, &group, 0, NULL, NULL) ||
           clFinish(queue);
}
