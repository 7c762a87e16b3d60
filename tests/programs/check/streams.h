// Work on two streams, with and without something to order it.
#pragma once
#include <thread>

namespace streams {

// A case has kernels of its own, so that its findings fold with no other's.
template <int>
__global__ void produce(int *data) {
    data[threadIdx.x] = threadIdx.x + 1; // rival
}

template <int>
__global__ void consume(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x];
}

__global__ void consume_unordered(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // expect: race "two streams"
}

__global__ void consume_much_later(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // expect: race "two streams"
}

__global__ void consume_after_the_wrong_event(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // expect: race "two streams"
}

__global__ void consume_after_the_wrong_stream(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // expect: race "two streams"
}

__global__ void consume_while_filled(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // expect: race "by a copy or fill"
}

__global__ void consume_while_copied(const int *data, int *out) {
    out[threadIdx.x] = data[threadIdx.x]; // expect: race "by a copy or fill"
}

hipStream_t one, two;
hipEvent_t event;
int *data, *out;

void afresh() {
    OK(hipDeviceSynchronize());
    data = zeros<int>(256), out = zeros<int>(256);
    OK(hipDeviceSynchronize());
}

template <int CASE, class Between>
void ordered_by(Between between) {
    afresh();
    produce<CASE><<<1, 256, 0, one>>>(data);
    between();
    consume<CASE><<<1, 256, 0, two>>>(data, out);
}

void ordered(int *pinned) {
    ordered_by<1>([] { OK(hipStreamSynchronize(one)); });
    ordered_by<2>([] { OK(hipDeviceSynchronize()); });
    ordered_by<3>([] { OK(hipEventRecord(event, one) || hipStreamWaitEvent(two, event, 0)); });
    ordered_by<4>([] { OK(hipEventRecord(event, one) || hipEventSynchronize(event)); });
    ordered_by<5>([] { while (hipStreamQuery(one) != hipSuccess) {} });
    // The runtime leaves out a wait for an event that has already happened.
    ordered_by<6>([] { OK(hipEventRecord(event, one) || usleep(30000) || hipStreamWaitEvent(two, event, 0)); });
    // The null stream waits for the others, and they for it.
    ordered_by<7>([] { consume<70><<<1, 256>>>(data, out); });
    ordered_by<8>([=] { OK(hipMemcpy(pinned, data, 4, hipMemcpyDeviceToHost)); });

    ordered_by<11>([] {
        static volatile bool is_called;
        OK(hipStreamAddCallback(one, [](hipStream_t, hipError_t, void *) { is_called = true; }, nullptr, 0));
        while (!is_called) usleep(100);
    });
    ordered_by<12>([] { std::thread([] { OK(hipStreamSynchronize(one)); }).join(); });

    afresh();
    OK(hipMemcpyAsync(data, pinned, 1024, hipMemcpyHostToDevice, one));
    produce<9><<<1, 256, 0, one>>>(data);
    OK(hipMemcpyAsync(pinned, data, 1024, hipMemcpyDeviceToHost, one));
    // Each has its own half.
    produce<10><<<1, 128, 0, two>>>(out);
    produce<10><<<1, 128, 0, one>>>(out + 128);
}

void unordered(int *pinned) {
    afresh();
    produce<0><<<1, 256, 0, one>>>(data);
    consume_unordered<<<1, 256, 0, two>>>(data, out);

    afresh();
    produce<0><<<1, 256, 0, one>>>(data);
    usleep(50000);
    consume_much_later<<<1, 256, 0, two>>>(data, out);

    afresh();
    OK(hipEventRecord(event, one));
    produce<0><<<1, 256, 0, one>>>(data);
    OK(hipStreamWaitEvent(two, event, 0));
    consume_after_the_wrong_event<<<1, 256, 0, two>>>(data, out);

    afresh();
    produce<0><<<1, 256, 0, one>>>(data);
    OK(usleep(50000) || hipStreamSynchronize(two));
    consume_after_the_wrong_stream<<<1, 256, 0, two>>>(data, out);

    afresh();
    OK(hipMemsetAsync(data, 1, 1024, one));
    consume_while_filled<<<1, 256, 0, two>>>(data, out);

    afresh();
    OK(hipMemcpyAsync(data, pinned, 1024, hipMemcpyHostToDevice, one));
    usleep(50000);
    consume_while_copied<<<1, 256, 0, two>>>(data, out);
}

int main() {
    int *pinned;
    OK(hipStreamCreate(&one) || hipStreamCreate(&two) || hipEventCreate(&event));
    OK(hipHostMalloc(&pinned, BYTES));
    memcpy(pinned, counting(), BYTES);
    ordered(pinned);
    unordered(pinned);
    return finish();
}

} // namespace streams
