// Sums a matrix's rows in an OpenMP target region, and checks them and where they were summed.
#include <omp.h>

#include "../driver/check.h"

enum { ROWS = 300,
       COLUMNS = 40 };

static int cells[ROWS][COLUMNS], sums[ROWS];

int main(void) {
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) cells[row][column] = row + column;
    long total = 0;
    int on_host = 0;
#pragma omp target teams distribute parallel for map(to : cells) map(from : sums) reduction(+ : total, on_host)
    for (int row = 0; row < ROWS; row++) {
        int sum = 0;
        for (int column = 0; column < COLUMNS; column++) sum += cells[row][column];
        sums[row] = sum; // STOP
        total += sum;
        on_host += omp_is_initial_device();
    }
    CHECK(on_host == 0);
    for (int row = 0; row < ROWS; row++) CHECK(sums[row] == COLUMNS * (2 * row + COLUMNS - 1) / 2);
    CHECK(total == ROWS * COLUMNS * (ROWS + COLUMNS - 2) / 2);
    puts("right");
}
