// groups=2048 local=256
// Sharpens a 1024 x 512 image of bytes with 5 x 5 weights: byte loads and 16-bit arithmetic.
// Clang 17 miscompiles a pair of neighbouring weights such as (0, -1) or (-2, -1).
constant short weights[5][5] = {
    {2, -1, -1, -1, 2},
    {-1, 1, 3, 1, -1},
    {-1, 3, 4, 3, -1},
    {-1, 1, 3, 1, -1},
    {2, -1, -1, -1, 2},
};

kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    global const uchar *image = (global const uchar *)a;
    int x = get_global_id(0) % 1024, y = get_global_id(0) / 1024;
    short sum = 8;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += weights[dy + 2][dx + 2] * image[clamp(y + dy, 0, 511) * 1024 + clamp(x + dx, 0, 1023)];
    out[get_global_id(0)] = convert_uchar_sat(sum >> 4);
}
