#include "core/ir/SymParser.h"
#include "tests/support/Checks.h"
#include "tests/support/Properties.h"

using namespace fxlens;
using namespace fxlens::test;

namespace {

/// An expression, and its value under some bindings, computed on numbers alone.
struct Sample {
    Sym expression, value;
};

Sample sampleOf(const Bindings& bindings, int depth) {
    const auto below = [](int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); };
    if (depth == 0 || below(5) == 0) {
        if (const Sym number = below(12) - 3; below(2) == 0) return {number, number};
        const auto symbol = std::next(bindings.begin(), below(3));
        return {Sym::symbol(symbol->first), symbol->second};
    }
    const Sample a = sampleOf(bindings, depth - 1), b = sampleOf(bindings, depth - 1);
    const int choice = below(8);
    if (choice == 0) return {a.expression - b.expression, a.value - b.value};
    if (choice == 1) return {a.expression * b.expression, a.value * b.value};
    if (choice == 2 || b.value == 0) return {a.expression + b.expression, a.value + b.value};
    const char* function = std::array{"FloorDiv", "FloorDiv", "PythonMod", "Max", "Min"}.at(
        static_cast<std::size_t>(choice - 3));
    return {Sym::apply(function, {a.expression, b.expression}),
            Sym::apply(function, {a.value, b.value})};
}

}  // namespace

class SymTest : public QObject {
    Q_OBJECT

private slots:
    void provesEquality_data() {
        QTest::addColumn<QString>("left");
        QTest::addColumn<QString>("right");
        QTest::addColumn<bool>("equal");
        const auto row = [](const char* left, const char* right, bool equal = true) {
            QTest::newRow(left) << left << right << equal;
        };
        row("(s0 + 1)*(s0 - 1)", "s0**2 - 1");
        row("(6*s0*s1)//(2*s1)", "3*s0");
        row("(s0*s1 + s0)//(s1 + 1)", "s0");
        row("((s0 - 1)//2) + 1", "(s0 + 1)//2");
        row("(((s0 - 1)//2)//2) + 1", "(s0 + 3)//4");
        row("Mod(4*s0, 2)", "0");
        row("Max(1, s0*s1)", "s0*s1");
        row("Min(s0, s1)", "Min(s1, s0)");
        row("CeilToInt(IntTrueDiv(s0, 4))", "(s0 + 3)//4");
        row("-7//2", "-4");
        row("2*(s0//2)", "s0", false);
        row("Max(1, u0)", "u0", false);
        row("Min(s0, 512)", "s0", false);
    }

    void provesEquality() {
        QFETCH(QString, left);
        QFETCH(QString, right);
        QTEST(parseSym(left.toStdString()) == parseSym(right.toStdString()), "equal");
    }

    void simplifyingKeepsTheValue() {
        QVERIFY(holds([] {
            for (int i = 0; i < 10; ++i) {
                const auto from = [](int least) { return *rc::gen::inRange(least, 40); };
                const Bindings bindings{{"s0", from(2)}, {"s1", from(2)}, {"u0", from(0)}};
                const Sample sample = sampleOf(bindings, 3);
                RC_ASSERT(sample.expression.substitute(bindings).text() == sample.value.text());
                RC_ASSERT(parseSym(sample.expression.text()).substitute(bindings).text() ==
                          sample.value.text());
            }
        }));
    }

    void keepsTheSpellingOfAFile() { COMPARE_TEXT(parseSym("s1*(s0 + 1)").text(), "s1*(s0 + 1)"); }

    void refusesWhatLeaves64Bits() {
        COMPARE_TEXT(errorOf([] { return Sym(std::int64_t{1} << 62) * 4; }),
                     "a size exceeds 64 bits");
        COMPARE_TEXT(errorOf([] { return Sym::apply("FloorDiv", {1, 0}); }),
                     "a size is divided by zero");
    }
};

QTEST_APPLESS_MAIN(SymTest)
#include "SymTest.moc"
