// The kernels of images.c. Each work-item has one point, and a result in each row.
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define RESULT(row) results[(row) * get_global_size(0) + get_global_id(0)]

// Its floats, signed and unsigned integers all travel as the bits of floats.
#define READ(kind, ...) ((kind) == 'f' ? read_imagef(__VA_ARGS__) : (kind) == 'i' ? as_float4(read_imagei(__VA_ARGS__)) \
                                                                                  : as_float4(read_imageui(__VA_ARGS__)))

kernel void sample(global float4 *results, global float4 *points, image1d_t line, image1d_array_t lines, image2d_t plane,
                   image2d_array_t planes, image3d_t volume, sampler_t sampler, float4 scale, int kind) {
    float4 point = points[get_global_id(0)], scaled = point * scale;
    RESULT(0) = READ(kind, line, sampler, scaled.x);
    RESULT(1) = READ(kind, lines, sampler, (float2)(scaled.x, point.z));
    RESULT(2) = READ(kind, plane, sampler, scaled.xy);
    RESULT(3) = READ(kind, planes, sampler, (float4)(scaled.xy, point.z, 0));
    RESULT(4) = READ(kind, volume, sampler, scaled);
}

kernel void paint(write_only image1d_t line, write_only image1d_array_t lines, write_only image2d_t plane,
                  write_only image2d_array_t planes, write_only image3d_t volume) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    float4 sizes = (float4)(get_image_width(line), get_image_height(plane), get_image_depth(volume), get_image_array_size(planes));
    float4 colour = convert_float4(at) + 100 * sizes;
    if (at.y == 0 && at.z == 0) write_imagef(line, at.x, colour);
    if (at.y == 0) write_imagef(lines, at.xz, colour + 1);
    if (at.z == 0) write_imagef(plane, at.xy, colour + 2);
    write_imagef(planes, at, colour + 3);
    write_imagef(volume, at, colour + 4);
}

// Images that share their memory with buffers.
kernel void share(global float4 *results, image1d_buffer_t line, image2d_t plane, write_only image1d_buffer_t copy) {
    const sampler_t literal = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int index = get_global_id(0);
    RESULT(0) = read_imagef(line, index);
    RESULT(1) = read_imagef(plane, literal, (int2)(index % 19 - 3, index / 19 - 3));
    // These coordinates fit in halves of a register.
    RESULT(2) = read_imagef(plane, convert_int2((ushort2)(index % 13, index % 7)));
    write_imagef(copy, index, RESULT(0).wzyx);
}

// Reads each texel of one image, and writes a given value to each of the other.
kernel void convert(global float4 *results, global float4 *values, image2d_t from, write_only image2d_t to, sampler_t sampler, int kind) {
    int2 at = (int2)(get_global_id(0) % get_image_width(from), get_global_id(0) / get_image_width(from));
    float4 value = values[get_global_id(0)];
    RESULT(0) = READ(kind, from, at);
    RESULT(1) = READ(kind, from, sampler, at);
    RESULT(2) = READ(kind, from, sampler, -1 - at);
    if (kind == 'f') write_imagef(to, at, value);
    if (kind == 'i') write_imagei(to, at, as_int4(value));
    if (kind == 'u') write_imageui(to, at, as_uint4(value));
}

// What the language has only on AMD's GPUs, beside what it should come to.
#ifdef __AMDGCN__
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define DESCRIPTOR(image) (*__builtin_astype(image, constant uint8 *))
uint image_add(uint, int, int, uint8, int, int) __asm("llvm.amdgcn.image.atomic.add.2d.i32.i32");
uint image_swap_if(uint, uint, int, int, uint8, int, int) __asm("llvm.amdgcn.image.atomic.cmpswap.2d.i32.i32");
float4 image_size(int, int, uint8, int, int) __asm("llvm.amdgcn.image.getresinfo.3d.v4f32.i32");

kernel void rare(global float4 *results, image3d_t volume, write_only image2d_t plane, write_only image2d_t counts, sampler_t sampler) {
    int index = get_global_id(0);
    int4 at = (int4)(index % 13, index / 13 % 7, index % 5, 0);
    RESULT(0) = convert_float4(read_imageh(volume, at));
    RESULT(1) = convert_float4(read_imageh(volume, sampler, at));
    if (index < 13 * 7) write_imageh(plane, at.xy, (half4)(index, -0.5, 0x1p-20, 2048));
    RESULT(2) = convert_float4(as_uint4(image_size(15, 0, DESCRIPTOR(volume), 0, 0)));
    float4 olds = 0;
    if (index < 13 * 7) {
        olds.x = image_add(index, at.x, at.y, DESCRIPTOR(counts), 0, 0);
        olds.y = image_swap_if(7, index & ~1, at.x, at.y, DESCRIPTOR(counts), 0, 0);
        olds.z = image_add(0, at.x, at.y, DESCRIPTOR(counts), 0, 0);
        olds.w = image_add(1, at.x + 13, at.y, DESCRIPTOR(counts), 0, 0);
    }
    RESULT(3) = olds;
}
#else
kernel void rare(global float4 *results, image3d_t volume, write_only image2d_t plane, write_only image2d_t counts, sampler_t sampler) {
    int index = get_global_id(0);
    int4 at = (int4)(index % 13, index / 13 % 7, index % 5, 0);
    RESULT(0) = RESULT(1) = read_imagef(volume, at);
    if (index < 13 * 7) write_imagef(plane, at.xy, (float4)(index, -0.5, 0x1p-20, 2048));
    RESULT(2) = (float4)(get_image_width(volume), get_image_height(volume), get_image_depth(volume), 1);
    RESULT(3) = index < 13 * 7 ? (float4)(0, index, index & 1 ? index : 7, 0) : 0;
}
#endif
