// Functions for expressions to call, with each way of passing arguments and results.
#include <cstdio>
#include <cstring>
#include <string>

struct Mixed {
    int count;
    double weight;
};
struct Pair {
    float x, y;
};
struct Large {
    long values[4];
};

struct Account {
    int balance;
    int deposit(int amount) { return balance += amount; }
    std::string owner() const { return "Ada"; }
};

int area(int side) { return side * side; }
double area(double radius) { return 3 * radius * radius; }
long widen(signed char small, short medium) { return small + medium; }
Mixed heavier(Mixed item, float by) { return {item.count + 1, item.weight + by}; }
Pair swapped(Pair pair) { return {pair.y, pair.x}; }
Large doubled(Large all) {
    for (long &value : all.values)
        value *= 2;
    return all;
}
long double halved(long double value) { return value / 2; }
int bump(int &counter) { return ++counter; }
int length(const char *text) { return std::strlen(text); }
int load(const int *from) { return *from; }

double many(int a, int b, int c, int d, int e, int f, int g, double h, long i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

int checked(int value) {
    if (value < 0)
        throw value;
    return value;
}

int guarded(int value) {
    try {
        return checked(value); // TRY
    } catch (int) { // CATCH
        return 0;
    }
}

int main() {
    Mixed item = {2, 1.5};
    Pair pair = {1, 2};
    Large large = {{1, 2, 3, 4}};
    Account account = {10};
    const char *name = "wavebreak";
    int counter = 0;
    item = heavier(item, 1); // READY
    pair = swapped(pair);
    large = doubled(large);
    account.deposit(halved(area(2.0)));
    std::printf("%d %g %d %d %s\n", item.count, pair.x, counter, account.balance, name);
    counter = guarded(-1); // INNER
    counter = guarded(-2); // OUTER
    return account.owner().size() != 3;
}
