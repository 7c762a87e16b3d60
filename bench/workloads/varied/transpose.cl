// groups=4096 local=256
// Transposes a 2048 x 2048 matrix through padded 32 x 32 tiles: two rows of memory per wave.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    local float tile[32][33];
    int x = get_local_id(0) % 32, y = get_local_id(0) / 32;
    int left = get_group_id(0) % 64 * 32, top = get_group_id(0) / 64 * 32;
    for (int row = y; row < 32; row += 8) tile[row][x] = a[(top + row) * 2048 + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int row = y; row < 32; row += 8) out[(left + row) * 2048 + top + x] = tile[x][row];
}
