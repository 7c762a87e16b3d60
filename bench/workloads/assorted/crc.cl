// groups=1024 local=256
// A checksum of 16 bytes by table, and counts of its bits.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    local uint table[256];
    uint entry = get_local_id(0), crc = ~0u;
    for (int bit = 0; bit < 8; bit++) entry = entry >> 1 ^ (entry & 1 ? 0xedb88320 : 0);
    table[get_local_id(0)] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = 0; i < 16; i++) crc = crc >> 8 ^ table[(crc ^ ((global const uchar *)a)[get_global_id(0) * 16 + i]) & 255];
    out[get_global_id(0)] = popcount(crc) + clz(crc);
}
