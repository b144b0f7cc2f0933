#include "core/syntax/Parser.h"

#include "core/syntax/Literals.h"
#include "tests/support/Checks.h"
#include "tests/support/Properties.h"

namespace fxlens::test {
namespace {

/// The tree in prefix form: "(+ a (* b c))".
std::string treeOf(const Expr& expr) {
    using Kind = Expr::Kind;
    if (expr.children.empty() && !expr.text.empty()) return std::string(expr.text);
    static const std::map<Kind, std::string> heads{
        {Kind::Call, "call"},      {Kind::Subscript, "at"}, {Kind::Slice, "slice"},
        {Kind::Conditional, "if"}, {Kind::List, "list"},    {Kind::Tuple, "tuple"},
        {Kind::Dict, "dict"}};
    std::string tree = "(" + (expr.text.empty() ? heads.at(expr.kind) : std::string(expr.text));
    for (const Expr& child : expr.children) tree += " " + treeOf(child);
    return tree + ")";
}

void columns() {
    QTest::addColumn<QString>("source");
    QTest::addColumn<QString>("expected");
}

void row(const char* name, const QString& source, const QString& expected) {
    QTest::newRow(name) << source << expected;
}

}  // namespace

class ParserTest : public QObject {
    Q_OBJECT

private slots:
    void expressions_data() {
        columns();
        row("precedence", "a + b * c - d", "(- (+ a (* b c)) d)");
        row("power", "-a ** b ** c", "(- (** a (** b c)))");
        row("logic", "not a == b and c or d is not e", "(or (and (not (== a b)) c) (is not d e))");
        row("call", "a.b(1, k=[x, 'y'])", "(call (b a) 1 (k (list x 'y')))");
        row("slices", "x[1:, ..., ::2]",
            "(at x (tuple (slice 1 None None) ... (slice None None 2)))");
        row("tuples", "(a), (b,), ()", "(tuple a (tuple b) (tuple))");
        row("conditional", "a if b else {c: d}", "(if a b (dict c d))");
        row("numbers", "1e-5 + 0x1e+1 + .5", "(+ (+ (+ 1e-5 0x1e) 1) .5)");
        row("lines", "f(a,  # one\n b) + \\\n c", "(+ (call f a b) c)");
        row("repr", "f(<class 'int'>)", "(call f <class 'int'>)");
    }
    void expressions() {
        QFETCH(QString, source);
        QFETCH(QString, expected);
        const std::string text = source.toStdString();
        COMPARE_TEXT(treeOf(Parser(text).expressionLine()), expected.toStdString());
    }

    void errors_data() {
        columns();
        row("open", "f(a,\nb", "1: '(' is never closed");
        row("closed twice", "f(a))", "1: ')' closes nothing");
        row("string", "f(\n'a)", "2: a string is never closed");
        row("character", "a $ b", "1: unexpected character '$'");
        row("operand", "a +", "1: expected a value, found the end of the line");
        row("deep", QString(5000, '('), "1: the expression nests deeper than 100 levels");
        row("long", "a" + QString("+a").repeated(5000),
            "1: the expression chains more than 1000 operations");
    }
    void errors() {
        QFETCH(QString, source);
        QFETCH(QString, expected);
        const std::string text = source.toStdString();
        COMPARE_TEXT(errorOf([&] { Parser(text).statementLine(); }), expected.toStdString());
    }

    void readsOneLogicalLine() {
        Parser parser("y: 'f32' = f(\nx);  x = z = None\nprose follows", 7);
        const auto statements = parser.statementLine();
        QCOMPARE(statements.size(), 2U);
        COMPARE_TEXT(stringValue(*statements[0].annotation), "f32");
        QCOMPARE(statements[1].targets.size(), 2U);
        QCOMPARE(parser.nextLine(), 9);
        COMPARE_TEXT(parser.rest(), "prose follows");
    }

    void readsASignature() {
        const Signature signature = Parser("def f(a: int = 1, **rest) -> T:").signatureLine();
        COMPARE_TEXT(signature.name, "f");
        COMPARE_TEXT(signature.parameters.at(0).defaultValue->text, "1");
        COMPARE_TEXT(signature.parameters.at(1).stars, "**");
    }

    void readsNumbers() {
        const auto valueOf = [](const char* text) {
            return numberValue(Parser(text).expressionLine());
        };
        QCOMPARE(std::get<std::int64_t>(valueOf("9_223_372_036_854_775_807")), INT64_MAX);
        QCOMPARE(std::get<std::int64_t>(valueOf("0b101")), 5);
        QCOMPARE(std::get<double>(valueOf("2.5e-1")), 0.25);
        QCOMPARE(valueOf("9223372036854775808").index(), 0U);
        COMPARE_TEXT(errorOf([&] { valueOf("1x"); }), "1: '1x' is not a number");
    }

    void readsBackAnyString() {
        QVERIFY(holds([](const std::string& text) {
            const std::string literal = pythonRepr(text);
            RC_ASSERT(stringValue(Parser(literal).expressionLine()) == text);
        }));
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::ParserTest)
#include "ParserTest.moc"
