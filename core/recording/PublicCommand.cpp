#include "core/recording/PublicCommand.h"

#include <algorithm>

#include "core/base/Json.h"
#include "core/base/Strings.h"
#include "core/recording/PythonPackage.h"

namespace fxlens {
namespace {

std::string fileNameOf(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

Command publicCommand(const Command& command) {
    auto word = std::ranges::find_if(
        command, [](const std::string& each) { return each != "env" && !contains(each, "="); });
    if (word == command.end()) return {};
    const std::string program = fileNameOf(*word);
    while (isPython(program) && ++word != command.end() && *word != "-") {
        if (!word->starts_with('-')) return {program, fileNameOf(*word)};
        // Python's options that take a value, which may follow in the same word: -uc CODE, -Xdev.
        const std::size_t at = word->find_first_of("-cmWX", 1);
        if (at == std::string::npos || (*word)[at] == '-') continue;
        const char option = (*word)[at];
        std::string value = word->substr(at + 1);
        if (value.empty() && word + 1 != command.end()) value = *++word;
        if (option == 'c') return {program, "-c"};
        if (option == 'm') return {program, "-m", value};
    }
    return {program};
}

std::string withPublicCommand(std::string_view header) {
    Json record = Json::parse(header, nullptr, false);
    if (!record.contains("command")) return std::string(header);
    Command command;
    if (record["command"].is_array())
        for (const Json& word : record["command"])
            if (word.is_string()) command.push_back(word.get<std::string>());
    record["command"] = publicCommand(command);
    return jsonLine(record);
}

}  // namespace fxlens
