// With -DLIBRARY, a library. Without, a program into which the linker moves that library's variable.
#ifdef LIBRARY
int counter = 1;
struct node {
    int value;
};

int weigh(struct node *node) {
    return counter + node->value;
}
#else
extern int counter;
int weigh(int *value);

int main(void) {
    int value = 2;
    counter = 77;
    return weigh(&value) != 79;
}
#endif
