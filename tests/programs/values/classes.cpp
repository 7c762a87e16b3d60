// C++ values of every kind, for comparison with gdb.
#include <array>
#include <cstdio>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace zoo {
enum class Diet : unsigned char { Plants,
                                  Meat = 4 };
enum Size { SMALL,
            LARGE };
int keepers = 3;

struct Animal {
    static int count;
    static const int LEGS = 4;
    int age = 2;
    virtual ~Animal() {}
    virtual int speed() const { return 1; }
};
int Animal::count = 7;
struct Swimmer : virtual Animal {
    float depth = 1.5f;
};
struct Flyer : virtual Animal {
    double height = 80;
};
struct Duck : Swimmer, Flyer {
    Diet diet = Diet::Plants;
    int speed() const override { return age * 10; }
};
} // namespace zoo

struct Left {
    long left = 1;
};
struct Right {
    int right = 2;
};
struct Both : Left, Right {
    unsigned bits : 3;
    int more : 5;
};

template <typename T, int N>
class Box {
public:
    static int made;
    T at(int index) const { return items[index]; }
    T &operator[](int index) { return items[index]; }
    T items[N];

private:
    int hidden = 9;
};
template <typename T, int N>
int Box<T, N>::made = N;

struct Node {
    static Node sentinel;
    int value;
    Node *next;
};
Node Node::sentinel = {-1, nullptr};
struct Tree {
    std::vector<Tree> children;
};
typedef Box<short, 2> Shorts;

static int secret = 42;
const char *greeting = "hello\tworld";

int twice(int value) { return 2 * value; }
double twice(double value) { return 2.5 * value; }
int length(const char *text) { return strlen(text); }
int bump(int &value) { return ++value; }
int peek(const int &value) { return value; }
int of_right(const Right *right) { return right->right; }

int stop(int depth) {
    static int calls = 100;
    return depth + ++calls;
}

int main() {
    zoo::Duck duck;
    zoo::Animal *animal = &duck;
    zoo::Flyer &flyer = duck;
    zoo::Size size = zoo::LARGE;
    Both both;
    both.bits = 5, both.more = -3;
    Right *right = &both;
    Shorts box;
    box[0] = 3, box[1] = -4;
    Node ring = {1, &ring};
    int numbers[4] = {1, 2, 3, 4}, count = 3;
    int &first = numbers[0];
    char letters[8] = "abc";
    long double third = 1.0L / 3;
    int (*function)(int) = twice;
    int varying[count];
    varying[0] = 5, varying[1] = 6, varying[2] = 7;

    std::string text("tab\there\033[0m\0!", 14), empty, endless(5000, 'x');
    std::string_view view = "viewed";
    std::vector<int> vector = {1, 2, 3}, none, huge(1000000, 7);
    std::vector<bool> flags = {true, false, true};
    std::vector<std::vector<std::string>> nested = {{"a", "b"}, {}, {"c"}};
    std::array<double, 2> array = {0.5, 1.5};
    std::map<std::string, int> map = {{"one", 1}, {"two", 2}, {"three", 3}, {"four", 4}};
    std::set<long> set = {5, 1, 9, 3, 7, 2, 8};
    std::unordered_map<int, Right> hashed = {{1, {10}}, {2, {20}}};
    std::deque<long> deque(70, 1);
    deque.push_front(-1), deque.push_back(99);
    std::list<char> list = {'x', 'y'};
    std::pair<int, std::string> pair = {1, "second"};
    std::unique_ptr<Right> unique(new Right);
    std::shared_ptr<int> shared(new int(6)), again = shared;
    std::optional<int> some = 3, nothing;
    Tree tree;
    tree.children.resize(1);

    int sum = stop(count) + box.at(0) + Shorts::made + zoo::Animal::count + secret;
    sum += animal->speed() + flyer.height + size + right->right + ring.value + first + letters[0];
    sum += third + function(1) + view.size() + array[0] + *some + !nothing + varying[2];
    printf("%d %d %d %d\n", numbers[1], both.more, vector[1], sum > 0);
}
