// A few megabytes of the debug information that C++ programs are full of. It defines nothing that
// would clash, so one program can link it many times.
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <regex>
#include <unordered_map>

[[gnu::used]] static size_t count_matches(const std::string &path, const std::string &pattern) {
    std::unordered_map<std::string, std::map<int, std::vector<std::smatch>>> found;
    std::ifstream file(path);
    std::smatch match;
    for (std::string line; getline(file, line);)
        if (std::regex_search(line, match, std::regex(pattern))) found[line][match.position()].push_back(match);
    return std::async([&] { return found.size(); }).get();
}
