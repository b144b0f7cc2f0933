#pragma once

#include <CLI/App.hpp>
#include <string>
#include <string_view>

#include "core/base/Strings.h"

// Only a program's main.cpp includes this, as only it uses CLI11.
namespace fxlens::man {

inline std::string escaped(std::string_view text) {
    std::string result;
    for (const std::string_view line : split(trimmed(text), '\n')) {
        result += result.empty() ? "\\&" : "\n.br\n\\&";
        for (const char c : line) result += c == '\\' ? "\\e" : c == '-' ? "\\-" : std::string{c};
    }
    return result + '\n';
}

inline std::string optionsOf(const CLI::App& command) {
    std::string text;
    for (const CLI::Option* option : command.get_options()) {
        if (option == command.get_help_ptr() || option->get_group().empty()) continue;
        const bool takesValue = option->nonpositional() && option->get_items_expected_max() > 0;
        text += ".TP\n.B " + escaped(option->get_name(true, true) + (takesValue ? " VALUE" : "")) +
                escaped(option->get_description());
    }
    return text;
}

/// In roff, from what `--help` says, so that the two cannot disagree.
inline std::string pageOf(const CLI::App& program, const std::string& seeAlso) {
    const std::string& name = program.get_name();
    const std::string about = program.get_description();
    std::string text = ".TH " + name + " 1\n.SH NAME\n" + name + " \\- " +
                       about.substr(0, about.find('.')) + "\n.SH SYNOPSIS\n.B " + name +
                       "\n[COMMAND] [OPTION...] [PATH...]\n.SH DESCRIPTION\n" + escaped(about) +
                       optionsOf(program) + ".SH COMMANDS\n";
    for (const CLI::App* command : program.get_subcommands({})) {
        if (command->get_group().empty()) continue;
        text += ".SS " + escaped(command->get_name()) + escaped(command->get_description()) +
                optionsOf(*command);
        if (!command->get_footer().empty()) text += ".PP\n" + escaped(command->get_footer());
    }
    return text +
           ".SH EXIT STATUS\n.TP\n0\nDone\n.TP\n1\nA check failed, or found a difference\n"
           ".TP\n2\nBad usage or bad input\n.TP\n3\nNo usable GPU\n.SH SEE ALSO\n.BR " +
           seeAlso + " (1),\nand the manual in share/doc/fxlens of the installation.\n";
}

}  // namespace fxlens::man
