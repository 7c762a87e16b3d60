// Samples, writes and copies images of every shape, to save the results or compare them with saved ones.
//
//   images save|compare RESULTS SOURCE
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 13,
       HEIGHT = 7,
       DEPTH = 5,
       VOXELS = WIDTH * HEIGHT * DEPTH,
       POINTS = 256,
       SHAPES = 5 };

static const cl_mem_object_type SHAPE[SHAPES] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D,
                                                 CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D};
static const cl_image_format FLOATS = {CL_RGBA, CL_FLOAT}, BYTES = {CL_RGBA, CL_UNORM_INT8};

static cl_int status;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_mem output;
static FILE *file;
static int is_saving, cases, wrong;

#define COUNT(array) (sizeof array / sizeof *array)
#define CHECKED(call) (status = call, check(#call))

static void check(const char *what) {
    if (status == CL_SUCCESS) return;
    printf("%s failed with %d\n", what, status);
    exit(2);
}

typedef struct {
    size_t size;
    const void *value;
} Argument;

#define ARGUMENT(variable) {sizeof variable, &variable}
#define EACH_SHAPE(images) ARGUMENT(images[0]), ARGUMENT(images[1]), ARGUMENT(images[2]), ARGUMENT(images[3]), ARGUMENT(images[4])
#define LAUNCH(name, dimensions, grid, ...) launch(name, dimensions, grid, (Argument[]){__VA_ARGS__, {0, NULL}})

static void launch(const char *name, int dimensions, const size_t *grid, const Argument *arguments) {
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(name);
    for (int i = 0; arguments[i].value; i++) CHECKED(clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value));
    CHECKED(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, grid, NULL, 0, NULL, NULL));
    clReleaseKernel(kernel);
}

static cl_mem buffer(size_t size, void *contents) {
    cl_mem made = clCreateBuffer(context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, contents, &status);
    check("clCreateBuffer");
    return made;
}

static cl_mem described_image(cl_image_desc description, cl_image_format format, cl_mem_flags flags, void *contents) {
    cl_mem made = clCreateImage(context, flags | (contents ? CL_MEM_COPY_HOST_PTR : 0), &format, &description, contents, &status);
    check("clCreateImage");
    return made;
}

static cl_mem image(cl_mem_object_type shape, cl_image_format format, cl_mem_flags flags, void *contents) {
    int is_line = shape == SHAPE[0] || shape == SHAPE[1], is_array = shape == SHAPE[1] || shape == SHAPE[3];
    cl_image_desc description = {.image_type = shape, .image_width = WIDTH, .image_height = is_line ? 0 : HEIGHT};
    description.image_depth = shape == SHAPE[4] ? DEPTH : 0;
    description.image_array_size = is_array ? DEPTH : 0;
    return described_image(description, format, flags, contents);
}

// Gives the number of texels.
static size_t read_image(cl_mem image, void *contents) {
    static const size_t extents[SHAPES][3] = {{WIDTH, 1, 1}, {WIDTH, DEPTH, 1}, {WIDTH, HEIGHT, 1}, {WIDTH, HEIGHT, DEPTH}, {WIDTH, HEIGHT, DEPTH}};
    cl_mem_object_type type;
    CHECKED(clGetMemObjectInfo(image, CL_MEM_TYPE, sizeof type, &type, NULL));
    int shape = 0;
    while (SHAPE[shape] != type) shape++;
    CHECKED(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[3]){0}, extents[shape], 0, 0, contents, 0, NULL, NULL));
    return extents[shape][0] * extents[shape][1] * extents[shape][2];
}

// With no tolerance, the bits must be equal.
static void record(const char *what, int index, const float *ours, size_t count, float tolerance) {
    static float theirs[4 * VOXELS];
    if ((is_saving ? fwrite(ours, 4, count, file) : fread(theirs, 4, count, file)) != count) exit(2);
    cases++;
    for (size_t i = 0; i < count && !is_saving; i++) {
        if (memcmp(ours + i, theirs + i, 4) == 0 || (tolerance > 0 && fabsf(ours[i] - theirs[i]) <= tolerance)) continue;
        printf("%s, part %d: number %zu is %g, not %g\n", what, index, i, ours[i], theirs[i]);
        wrong++;
        return;
    }
}

static void record_output(const char *what, int rows, float tolerance) {
    static float results[SHAPES][4 * POINTS];
    CHECKED(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, rows * sizeof *results, results, 0, NULL, NULL));
    for (int row = 0; row < rows; row++) record(what, row, results[row], 4 * POINTS, tolerance);
}

static void record_image(const char *what, int index, cl_mem image) {
    static float contents[4 * VOXELS];
    record(what, index, contents, 4 * read_image(image, contents), 0);
}

// They serve as floats that halves hold exactly, and as bytes of any other format.
static float *some_texels(void) {
    static float texels[4 * VOXELS];
    for (size_t i = 0; i < COUNT(texels); i++) texels[i] = (lrand48() % 2001 - 1000) / 1024.f;
    return texels;
}

static void sample(cl_image_format format, int kind) {
    static float points[POINTS][4];
    const int sizes[] = {WIDTH, HEIGHT, DEPTH};
    // A GPU's weights have eight bits, and a point on a texel's edge could be rounded either way.
    for (int i = 0; i < POINTS * 3; i++) {
        int size = sizes[i % 3], reach = i < POINTS * 2 ? 1 : 2 * size;
        points[i / 3][i % 3] = (lrand48() % (16 * (size + 2 * reach)) + 0.5f) / 16 - reach;
    }
    cl_mem given = buffer(sizeof points, points), images[SHAPES];
    for (int shape = 0; shape < SHAPES; shape++) images[shape] = image(SHAPE[shape], format, CL_MEM_READ_ONLY, some_texels());
    for (int is_linear = 0; is_linear <= (kind == 'f'); is_linear++) {
        for (int is_normalized = 0; is_normalized <= 1; is_normalized++) {
            for (int mode = CL_ADDRESS_CLAMP_TO_EDGE; mode <= (is_normalized ? CL_ADDRESS_MIRRORED_REPEAT : CL_ADDRESS_CLAMP); mode++) {
                cl_sampler sampler = clCreateSampler(context, is_normalized, mode, is_linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, &status);
                check("clCreateSampler");
                float scale[4] = {0};
                for (int axis = 0; axis < 3; axis++) scale[axis] = is_normalized ? 1.f / sizes[axis] : 1;
                LAUNCH("sample", 1, (size_t[]){POINTS}, ARGUMENT(output), ARGUMENT(given), EACH_SHAPE(images), ARGUMENT(sampler), ARGUMENT(scale), ARGUMENT(kind));
                char what[100];
                sprintf(what, "type %#x, mode %#x, linear %d, normalised %d", format.image_channel_data_type, mode, is_linear, is_normalized);
                record_output(what, SHAPES, kind != 'f' ? 0 : is_linear ? 2e-5
                                                                        : 2e-7);
            }
        }
    }
}

static void paint_and_copy(void) {
    cl_mem images[SHAPES];
    for (int shape = 0; shape < SHAPES; shape++) images[shape] = image(SHAPE[shape], FLOATS, CL_MEM_READ_WRITE, NULL);
    LAUNCH("paint", 3, ((size_t[]){WIDTH, HEIGHT, DEPTH}), EACH_SHAPE(images));
    for (int shape = 0; shape < SHAPES; shape++) record_image("paint", shape, images[shape]);

    const size_t corner[] = {2, 1, 1}, origin[] = {1, 2, 0}, box[] = {5, 3, 2}, rectangle[] = {5, 3, 1};
    CHECKED(clEnqueueFillImage(queue, images[4], (float[]){1, 2, 3, 4}, corner, box, 0, NULL, NULL));
    CHECKED(clEnqueueFillImage(queue, images[1], (float[]){5, 6, 7, 8}, origin, rectangle, 0, NULL, NULL));
    CHECKED(clEnqueueCopyImage(queue, images[4], images[3], origin, corner, box, 0, NULL, NULL));
    CHECKED(clEnqueueCopyImageToBuffer(queue, images[3], output, corner, box, 0, 0, NULL, NULL));
    CHECKED(clEnqueueCopyBufferToImage(queue, output, images[2], 16 * 9, origin, rectangle, 0, NULL, NULL));
    for (int shape = 1; shape < SHAPES; shape++) record_image("copy", shape, images[shape]);
}

static void share_with_buffers(void) {
    enum { PITCH = 1024 };
    static float copied[POINTS];
    float *texels = some_texels();
    cl_image_desc line = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = POINTS, .buffer = buffer(4 * POINTS, texels)}, copy = line;
    cl_image_desc plane = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT, .image_row_pitch = PITCH};
    copy.buffer = buffer(4 * POINTS, NULL);
    // PoCL makes no plane of a buffer.
    plane.buffer = is_saving ? NULL : buffer(PITCH * HEIGHT, texels);
    cl_mem images[] = {described_image(line, BYTES, 0, NULL), described_image(plane, BYTES, 0, is_saving ? texels : NULL), described_image(copy, BYTES, 0, NULL)};
    LAUNCH("share", 1, (size_t[]){POINTS}, ARGUMENT(output), ARGUMENT(images[0]), ARGUMENT(images[1]), ARGUMENT(images[2]));
    record_output("share", 3, 2e-7);
    CHECKED(clEnqueueReadBuffer(queue, copy.buffer, CL_TRUE, 0, sizeof copied, copied, 0, NULL, NULL));
    record("share", 3, copied, POINTS, 0);
}

static void rare_instructions(void) {
    static cl_uint zeros[WIDTH * HEIGHT];
    cl_mem volume = image(SHAPE[4], FLOATS, CL_MEM_READ_ONLY, some_texels()), plane = image(SHAPE[2], FLOATS, 0, NULL);
    cl_mem counts = image(SHAPE[2], (cl_image_format){CL_R, CL_UNSIGNED_INT32}, 0, zeros);
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &status);
    LAUNCH("rare", 1, (size_t[]){POINTS}, ARGUMENT(output), ARGUMENT(volume), ARGUMENT(plane), ARGUMENT(counts), ARGUMENT(sampler));
    record_output("rare", 4, 0);
    record_image("rare", 4, plane);
}

#include "formats.h"

int main(int argc, char **argv) {
    static char text[1 << 16];
    is_saving = argc == 4 && strcmp(argv[1], "save") == 0;
    file = argc == 4 ? fopen(argv[2], is_saving ? "w" : "r") : NULL;
    FILE *source = file ? fopen(argv[3], "r") : NULL;
    if (!source || !fread(text, 1, sizeof text - 1, source)) return 2;

    cl_platform_id platform;
    cl_device_id device;
    CHECKED(clGetPlatformIDs(1, &platform, NULL));
    CHECKED(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, &status);
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
    check(text);
    output = buffer(SHAPES * POINTS * 16, NULL);

    srand48(1);
    paint_and_copy();
    sample(FLOATS, 'f');
    sample((cl_image_format){CL_BGRA, CL_UNORM_INT8}, 'f');
    sample((cl_image_format){CL_RGBA, CL_SIGNED_INT16}, 'i');
    share_with_buffers();
    rare_instructions();
    convert_formats();
    printf("%d cases, %d wrong\n", cases, wrong);
    return wrong != 0;
}
