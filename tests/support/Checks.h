#pragma once

#include <QTest>
#include <string>
#include <vector>

#include "core/base/Diagnostic.h"
#include "core/base/Strings.h"

namespace fxlens::test {

using Lines = std::vector<std::string>;

/// What QCOMPARE can print.
inline QString shown(std::string_view text) { return QString::fromUtf8(text); }
inline QString shown(const Lines& lines) { return shown(joined(lines, "\n")); }

/// "LINE: cause" for an InputError, the message of another exception, or "no error".
template <class Action>
std::string errorOf(const Action& action) {
    try {
        action();
    } catch (const InputError& error) {
        return std::to_string(error.line()) + ": " + error.what();
    } catch (const std::exception& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace fxlens::test

/// For strings and lists of lines.
#define COMPARE_TEXT(actual, ...) \
    QCOMPARE(fxlens::test::shown(actual), fxlens::test::shown(__VA_ARGS__))

#define VERIFY_CONTAINS(text, part)                               \
    do {                                                          \
        const std::string whole_{std::string_view(text)};         \
        QVERIFY2(fxlens::contains(whole_, part), whole_.c_str()); \
    } while (false)
