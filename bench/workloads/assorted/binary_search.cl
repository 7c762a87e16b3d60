// groups=2048 local=256
// Walks down a table by halves: dependent gathers.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    float wanted = b[get_global_id(0)];
    int low = 0, high = 65536;
    while (low < high) {
        int middle = (low + high) / 2;
        if (middle + a[middle] < wanted * 65536.0f) low = middle + 1;
        else high = middle;
    }
    out[get_global_id(0)] = low;
}
