// A library that is loaded and unloaded while the program runs.
static __thread int base = 10;

int plugin_entry(int round) {
    base += 1;
    return base * round; // PLUGIN
}
