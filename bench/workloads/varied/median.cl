// groups=256 local=256
// The median of a window of 41 samples, by insertion sort: a private array indexed by each lane.
kernel void workload(global const float *a, global const float *b, global float *out, int n) {
    int window[41];
    for (int count = 0; count < 41; count++) {
        int sample = a[get_global_id(0) + count] * 1024.0f, place = count;
        for (; place > 0 && window[place - 1] > sample; place--) window[place] = window[place - 1];
        window[place] = sample;
    }
    out[get_global_id(0)] = window[20];
}
