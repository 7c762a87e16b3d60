// Data of the host's, to look at both with this debugger and with gdb.
int numbers[8] = {1, 2, 3, -4, 500000};
double ratios[2] = {1.5, -2.25};
char greeting[16] = "hi\n\0there\t";
char *pointers[2] = {greeting, greeting + 4};
struct {
    int first;
    struct {
        float x, y;
    } inner;
} nested = {1, {2, 3}};

int main(void) {
    return numbers[7];
}
