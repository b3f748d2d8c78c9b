// A recorded C++ program with very many distinct stacks, as a real server has.
// It builds random documents, and prints, parses and searches them, all by recursion. It runs for
// as many CPU seconds as its argument says.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <random>
#include <regex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <variant>
#include <vector>

namespace documents
{

struct Value;
using List = std::vector<Value>;
using Record = std::map<std::string, Value>;

struct Value {
    std::variant<unsigned long, std::string, List, Record> held;
};

std::string make_word(std::minstd_rand &random)
{
    std::string word(3 + random() % 12, ' ');
    std::generate(word.begin(), word.end(), [&] { return static_cast<char>('a' + random() % 8); });
    return word;
}

Value make(std::minstd_rand &random, int depth)
{
    auto kind = depth == 0 ? random() % 2 : random() % 8;
    if (kind == 0)
        return {random() % 100000};
    if (kind == 1)
        return {make_word(random)};
    if (kind < 5) {
        List list(1 + random() % 5);
        std::generate(list.begin(), list.end(), [&] { return make(random, depth - 1); });
        return {std::move(list)};
    }
    Record record;
    for (auto left = 1 + random() % 5; left > 0; left--)
        record.emplace(make_word(random), make(random, depth - 1));
    return {std::move(record)};
}

class Printer
{
    std::string text;

public:
    const std::string &printed() const
    {
        return text;
    }

    void print(const Value &value)
    {
        std::visit(*this, value.held);
        text += ',';
    }

    void operator()(unsigned long number)
    {
        text += std::to_string(number);
    }

    void operator()(const std::string &word)
    {
        text += word;
    }

    void operator()(const List &list)
    {
        text += '[';
        for (const Value &item : list)
            print(item);
        text += ']';
    }

    void operator()(const Record &record)
    {
        text += '{';
        for (const auto &[key, item] : record) {
            text += key + ',';
            print(item);
        }
        text += '}';
    }
};

class Parser
{
    std::string_view rest;

public:
    explicit Parser(std::string_view text) : rest(text)
    {
    }

    bool takes(char mark)
    {
        bool is_next = rest.front() == mark;
        rest.remove_prefix(is_next ? 1 : 0);
        return is_next;
    }

    std::string word()
    {
        std::string taken(rest.substr(0, rest.find(',')));
        rest.remove_prefix(taken.size() + 1);
        return taken;
    }

    Value value()
    {
        if (takes('[')) {
            List list;
            while (!takes(']'))
                list.push_back(value());
            takes(',');
            return {std::move(list)};
        }
        if (takes('{')) {
            Record record;
            while (!takes('}')) {
                std::string key = word();
                record[key] = value();
            }
            takes(',');
            return {std::move(record)};
        }
        std::string text = word();
        return text[0] <= '9' ? Value{std::stoul(text)} : Value{text};
    }
};

void each_word(const Value &value, const std::function<void(const std::string &)> &take)
{
    if (const auto *word = std::get_if<std::string>(&value.held))
        take(*word);
    else if (const auto *list = std::get_if<List>(&value.held))
        for (const Value &item : *list)
            each_word(item, take);
    else if (const auto *record = std::get_if<Record>(&value.held))
        for (const auto &entry : *record)
            each_word(entry.second, take);
}

size_t serve(std::minstd_rand &random)
{
    Printer printer;
    printer.print(make(random, 6));
    Value document = Parser{printer.printed()}.value();

    std::regex pattern("(" + make_word(random).substr(0, 2) + "|[a-c]+d)(e|f|gh)*[a-h]$");
    std::unordered_map<std::string, size_t> counts;
    each_word(document, [&](const std::string &word) {
        counts[word.substr(0, 3)] += std::regex_search(word, pattern) ? 2U : 1U;
    });
    std::vector<std::pair<std::string, size_t>> ranked(counts.begin(), counts.end());
    std::sort(ranked.begin(), ranked.end());
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const auto &a, const auto &b) { return a.second > b.second; });
    return ranked.empty() ? 0 : ranked.front().second;
}

} // namespace documents

int main(int argc, char **argv)
try {
    std::seed_seq seed{argc};
    std::minstd_rand random(seed);
    double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 1;
    size_t sum = 0;
    while (static_cast<double>(std::clock()) < seconds * CLOCKS_PER_SEC)
        sum += documents::serve(random);
    return sum == 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "documents: %s\n", error.what());
    return 1;
}
