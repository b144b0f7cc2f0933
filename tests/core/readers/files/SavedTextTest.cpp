#include <QStringEncoder>

#include "core/ir/print/ReadablePrinter.h"
#include "core/readers/files/GraphFile.h"
#include "tests/core/readers/files/Gzip.h"
#include "tests/support/Checks.h"
#include "tests/support/Graphs.h"
#include "tests/support/Paths.h"

namespace fxlens::test {
namespace {

QString sample() { return shown(projectText("resources/samples/router_dynamo.txt")); }

QString prefixed(const QString& prefix) { return prefix + sample().replace("\n", "\n" + prefix); }

QByteArray packed(const QString& text) {
    return QByteArray::fromStdString(gzipped(text.toStdString()));
}

QByteArray encoded(const QString& text, QStringConverter::Encoding encoding, bool mark) {
    using Flag = QStringConverter::Flag;
    return QStringEncoder(encoding, mark ? Flag::WriteBom : Flag::Default)(text);
}

}  // namespace

class SavedTextTest : public QObject {
    Q_OBJECT

private slots:
    void readsLikeTheCleanFile_data() {
        QTest::addColumn<QByteArray>("bytes");
        const auto row = [](const char* name, const QString& text) {
            QTest::newRow(name) << text.toUtf8();
        };
        row("CRLF", sample().replace("\n", "\r\n"));
        row("CRLF twice", sample().replace("\n", "\r\r\n"));
        row("tabs", sample().replace("    ", "\t"));
        row("no-break spaces", sample().replace("    ", QString(4, QChar(0xA0))));
        row("byte order mark", QChar(0xFEFF) + sample());
        row("colours", sample().replace("None", "\x1B[2mNone\x1B[0m"));
        row("no last line break", sample().trimmed());
        row("progress bar", " 10%|#\r100%|##\r" + sample());
        row("stray NUL", QString("text") + QChar(0) + "\n" + sample());
        row("indented", prefixed("      "));
        row("Markdown", "It fails:\n\n```python\n" + sample() + "```\n\nWhy (and how?\n");
        row("TORCH_LOGS",
            prefixed("[rank3]:V0102 05:42:27.805000 7 torch/a.py:29] [0/1] [__graph_code] "));
        QTest::newRow("UTF-16LE") << encoded(sample(), QStringConverter::Utf16LE, true);
        QTest::newRow("UTF-16BE") << encoded(sample(), QStringConverter::Utf16BE, true);
        // The emoji are pairs of units, and some lie across the end of a block.
        QTest::newRow("long UTF-16")
            << encoded("# " + QString("\U0001F600x").repeated(40'000) + "\n" + sample(),
                       QStringConverter::Utf16BE, true);
        QTest::newRow("gzip") << packed(sample());
        QTest::newRow("gzip in parts") << packed(sample().left(500)) + packed(sample().mid(500));
    }

    void readsLikeTheCleanFile() {
        QFETCH(QByteArray, bytes);
        COMPARE_TEXT(printReadable(graphFrom(bytes.toStdString())),
                     printReadable(sampleGraph("router_dynamo")));
    }

    void namesTheCause_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("error");
        QTest::newRow("empty") << QByteArray(" \n") << "1: the file is empty";
        QTest::newRow("prose") << QByteArray("Dear all,\n") << "1: no FX graph here";
        QTest::newRow("binary") << QByteArray("\177ELF\2\1\0\0", 8) << "1: the file is not text";
        QTest::newRow("UTF-16 without a mark")
            << encoded(sample(), QStringConverter::Utf16LE, false) << "1: the file is not text";
        QTest::newRow("half a pair") << QByteArray(
                                            "\xFF\xFE"
                                            "a\0\n\0\0\xDC"
                                            "b\0",
                                            10)
                                     << "2: the UTF-16 text is damaged";
        QTest::newRow("cut gzip") << packed(sample()).left(40) << "1: the gzip data is cut off";
        QTest::newRow("long line")
            << "def forward(self):\n    y = " + QByteArray(17 << 20, 'x') + "\n    return y\n"
            << "2: the line is over the limit of 16 MiB";
    }

    void namesTheCause() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, error);
        VERIFY_CONTAINS(errorOf([&] { graphFrom(bytes.toStdString()); }), error.toStdString());
    }

    void namesAFileThatIsMissing() {
        COMPARE_TEXT(errorOf([] { openGraphFile(projectPath("nothing here")); }),
                     "1: cannot read the file: No such file or directory");
    }

    void leavesOutABrokenGraphOnly() {
        const std::string good = forwardText("x", {"y = x.relu()", "return y"});
        GraphFile file = openGraphBytes("log", good + forwardText("x", {"return z"}) + good);
        QCOMPARE(file.graphs.size(), 2U);
        QCOMPARE(file.problems.size(), 1U);
        COMPARE_TEXT(file.problems[0].text(), "log:7: 'z' is not defined");
        const Graph last = takeGraph(file, 1);
        QCOMPARE(last[last.find("y")].origin.line, 10);
        VERIFY_CONTAINS(errorOf([&] { takeGraph(file, 2); }), "there is no graph 2");
    }

    void opensAGraphThatCannotRun() {
        const Graph graph = forward("x", {"y = z.relu()", "z = x.relu()", "return y"});
        COMPARE_TEXT(errorOf([&] { requireRunnable(graph); }),
                     "3: 'y' uses 'z' before it is defined");
    }

    void canBeCancelled() {
        std::stop_source source;
        const Progress progress{source.get_token(), [&](double) { source.request_stop(); }};
        COMPARE_TEXT(errorOf([&] { openGraphBytes("log", layeredGraphText(5000), progress); }),
                     "cancelled");
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::SavedTextTest)
#include "SavedTextTest.moc"
