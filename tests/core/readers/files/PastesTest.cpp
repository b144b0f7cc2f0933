#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QRegularExpression>
#include <random>

#include "core/ir/print/ReadablePrinter.h"
#include "core/syntax/Literals.h"
#include "tests/core/readers/files/Fixtures.h"
#include "tests/support/Graphs.h"

namespace fxlens::test {
namespace {

/// A listing, code without annotations, and a graph with subgraphs.
QStringList samples() {
    return {shown(fixtureText("gate_graph.txt")).trimmed(),
            shown(fixtureText("gate_code.txt")).trimmed(),
            shown(projectText("resources/samples/mlp_flex_gemm.txt")).trimmed()};
}

/// In `prefix`, @ is the line's number and ~ a time.
QString prefixed(const QString& text, const QString& prefix) {
    QStringList lines = text.split('\n');
    for (int i = 0; i < lines.size(); ++i)
        lines[i].prepend(QString(prefix)
                             .replace('@', QString::number(i + 5))
                             .replace('~', QString("05:42:%1.%2").arg(10 + i / 7).arg(i * 37)));
    return lines.join('\n');
}

QString wrapped(const QString& text, int width, bool atBlanks) {
    QStringList lines;
    for (QString line : text.split('\n')) {
        while (line.size() > width) {
            const auto blank = atBlanks ? line.lastIndexOf(' ', width) : -1;
            lines << line.left(blank > 12 ? blank : width);
            line = blank > 12 ? line.mid(blank).trimmed() : line.mid(width);
        }
        lines << line;
    }
    return lines.join('\n').remove(QRegularExpression(" +$", QRegularExpression::MultilineOption));
}

QString repr(const QString& text) { return shown(pythonRepr(text.toStdString())); }

QString notebook(const QString& output, QJsonDocument::JsonFormat format) {
    const QStringList lines = QString(output).replace('\n', "\n\f").split('\f');
    const QJsonObject stream{{"name", "stdout"}, {"text", QJsonArray::fromStringList(lines)}};
    const QJsonObject cell{{"outputs", QJsonArray{stream}},
                           {"source", QJsonArray{"x = f()\n", "x"}}};
    return QJsonDocument(QJsonObject{{"cells", QJsonArray{cell}}, {"nbformat", 4}}).toJson(format);
}

QString withWarning(const QString& text) {
    QStringList lines = text.split('\n');
    lines.insert(lines.indexOf(lines.filter("return").first()),
                 "a.py:3: UserWarning: (old\n  return f(*args)");
    return lines.join('\n');
}

/// Puts the node before the first `return` into `form`.
QString atLastNode(const QString& text, const QString& form) {
    QStringList lines = text.split('\n');
    QString& line = lines[lines.indexOf(QRegularExpression(" *return .*")) - 1];
    line = form.arg(line.trimmed());
    return lines.join('\n');
}

using Paste = std::function<QString(QString)>;

std::vector<std::pair<QString, Paste>> pastes() {
    std::vector<std::pair<QString, Paste>> all{
        {"fence", [](const QString& t) { return "```" + t + "```"; }},
        {"test", [](const QString& t) { return "check(code, \"\"\"" + t + "\"\"\")  # noqa"; }},
        {"logged once", [](const QString& t) { return "INFO:root:graph: " + t; }},
        {"repr", [](const QString& t) { return "Out[2]: " + repr("\n" + t + "\n    "); }},
        {"repr without quotes", [](QString t) { return t.replace('\n', "\\n"); }},
        {"notebook", [](const QString& t) { return notebook(t, QJsonDocument::Indented); }},
        {"repr in a notebook",
         [](const QString& t) { return notebook(repr(t), QJsonDocument::Compact); }},
        {"HTML",
         [](const QString& t) {
             return "<pre>" + t.toHtmlEscaped().replace("  ", "&nbsp; ") + "</pre>";
         }},
        {"smart quotes",
         [](QString t) { return t.replace(": \"", ": \u201C").replace('"', "\u201D"); }},
        {"box",
         [](const QString& t) {
             return prefixed(t, "\u2502 ").replace('\n', " \u2502\n") + " \u2502";
         }},
        {"prose", [](const QString& t) { return "It prints " + t + " Why?"; }},
        {"line breaks of HTML",
         [](const QString& t) { return t.toHtmlEscaped().replace('\n', "<br/>"); }},
        {"Markdown", [](QString t) { return t.replace('_', "\\_"); }},
        {"indents lost", [](QString t) { return t.replace(QRegularExpression("\n +"), "\n"); }},
        {"log in JSON",
         [](QString t) {
             return prefixed(t.replace('"', "\\\""), "{\"t\": \"~\", \"text\": \"")
                        .replace('\n', "\"}\n") +
                    "\"}";
         }},
        {"warning", withWarning},
        {"arrow before", [](const QString& t) { return atLastNode(t, ">>> %1"); }},
        {"remark after", [](const QString& t) { return atLastNode(t, "    %1  <-- wrong here"); }},
        {"bold", [](const QString& t) { return atLastNode(t, "    **%1**"); }},
        {"underlined", [](const QString& t) { return atLastNode(t, "    %1\n        ^^^^"); }},
        {"levels",
         [](const QString& t) {
             return prefixed(t, "INFO:root:")
                 .replace(QRegularExpression("INFO(:root: *return)"), "ERROR\\1");
         }},
        {"attribute of XML",
         [](const QString& t) { return t.toHtmlEscaped().replace('\n', "&#10;"); }},
        {"highlighted",
         [](const QString& t) {
             return t.toHtmlEscaped().replace("=", "<span class=\"o\">=</span>");
         }},
        {"terminal", [](const QString& t) { return wrapped(t, 80, false); }},
        {"mail", [](const QString& t) { return wrapped(t, 72, true); }}};
    for (const char* prefix :
         {"> > ", "# ", "// ", "+", "-", "E   ", "@ ", "@: ", "a/b.log:@:", "web-1  | ",
          "[1,0]<stdout>:", "[~] ", "job (3.9)\tTest\t2026-01-02T~Z ",
          "2026-01-02 ~ - my.pass - INFO - "})
        all.emplace_back(prefix, [prefix](const QString& t) { return prefixed(t, prefix); });
    return all;
}

GraphFile opened(const QString& text) { return openGraphBytes("paste", text.toStdString()); }

std::string callsOf(GraphEntry& entry) {
    const Graph graph = entry.take();
    Lines lines;
    for (const SubgraphId subgraph : graph.subgraphs())
        lines.push_back(joined(linesOf(graph, subgraph), " / "));
    return joined(lines, " | ");
}

}  // namespace

class PastesTest : public QObject {
    Q_OBJECT

private slots:
    void readsLikeTheCleanText_data() {
        QTest::addColumn<QString>("clean");
        QTest::addColumn<QString>("pasted");
        for (const auto& [name, paste] : pastes())
            for (const QString& sample : samples())
                QTest::addRow("%s, %s", qPrintable(name), qPrintable(sample.left(5)))
                    << sample << paste(sample);
    }

    void readsLikeTheCleanText() {
        QFETCH(QString, clean);
        QFETCH(QString, pasted);
        GraphFile file;
        COMPARE_TEXT(errorOf([&] { file = opened(pasted); }), "no error");
        QCOMPARE(file.graphs.size(), 1U);
        QVERIFY2(!contains(file.graphs[0].caveat, "cut off"), file.graphs[0].caveat.c_str());
        // Blanks and quotes in comments may differ.
        const QRegularExpression comment("#.*");
        QCOMPARE(shown(printReadable(file.graphs[0].take())).remove(comment),
                 shown(printReadable(graphFrom(clean.toStdString()))).remove(comment));
    }

    void untanglesProcessesByTheirMargins() {
        for (const QString& sample : samples()) {
            QString mixed;
            for (const QString& line : prefixed(sample, "~ node%1 | ").split('\n'))
                for (const char* node : {"1", "2"})
                    mixed += QString(line).replace("%1 |", node + QString(" |")) + "\n";
            GraphFile file = opened(mixed);
            QCOMPARE(file.graphs.size(), 2U);
            for (GraphEntry& entry : file.graphs)
                COMPARE_TEXT(callsOf(entry), callsOf(opened(sample).graphs[0]));
        }
    }

    void saysWhatItRepairs_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("calls");
        QTest::addColumn<QString>("note");
        const auto row = [](const char* name, const QString& text, const char* calls,
                            const char* note) { QTest::newRow(name) << text << calls << note; };
        const QString def = "def forward(self, x):\n    a = x.sin();  x = None\n";
        const QString
            x = "    %x : [num_users=1] = placeholder[target=x]\n",
            a = "%a : [num_users=1] = call_method[target=sin](args = (%x,), kwargs = {})\n";
        row("fragment", "It is:\nb: \"f32[2]\" = torch.add(a, c.d.e, w)\nWhy?",
            "b = torch.add(a, c.d.e, w) / return (b,)", "as an input: a, w.");
        row("tail", "E   b = a.cos();  a = None\nE   return b", "b = a.cos() / return b",
            "a fragment");
        row("no return", def, "a = x.sin() / return (a,)", "cut off after line 2");
        row("cut in a call", def + "    b = torch.add(a, ", "a = x.sin() / return (a,)",
            "cut off after line 2");
        row("cut in a name", def + "    b = torch.ops.at", "a = x.sin() / return (a,)",
            "cut off after line 2");
        row("shortened", def + "    ...\n    return (z, ...)", "a = x.sin() / return (z,)",
            "shortened at lines 3, 4. What is never defined is taken as an input: z.");
        row("stray", def + "Done\nloss = 0.5\n    return a", "a = x.sin() / return a",
            "passed over at lines 3, 4");
        row("diff", def + "-   b = a.cos()\n+   b = a.tan()\n    return b",
            "a = x.sin() / b = a.tan() / return b", "without line 3");
        row("diff of a fragment",
            " a = x.sin();  x = None\n-  b = a.cos();  a = None\n+  b = a.tan();  a = None",
            "a = x.sin() / b = a.tan() / return (b,)", "without line 2");
        row("starts in a line", "sin();  x = y = None\nb = a.cos();  a = None",
            "b = a.cos() / return (b,)", "as an input: a.");
        row("fragment without quotes", "+ b: f32[s0, 2] = a.cos();  a = None\n+ return b",
            "b = a.cos() / return b", "as an input: a.");
        row("aligned", def + "    b   = a.cos()\n    ...",
            "a = x.sin() / b = a.cos() / return (b,)", "cut off");
        const QString sin = "call_method  a  sin  (x,)  {}\n",
                      cos = "call_method  b  cos  (a,)  {}\n";
        row("rows of a table", "[9] " + sin + "[9] " + cos,
            "a = x.sin() / b = a.cos() / return (b,)", "as an input: x.");
        row("stray in a table",
            "opcode  name  target  args  kwargs\nplaceholder  x  x  ()  {}\nDone\n" + sin +
                cos.left(22),
            "a = x.sin() / return (a,)", "cut off after line 4");
        row("listed fragment", "While executing " + a, "a = x.sin() / return (a,)",
            "as an input: x.");
        row("listing cut off", "graph():\n" + x + a + "    %b : [num_us",
            "a = x.sin() / return (a,)", "cut off after line 3");
        row("marker", "graph():\n" + x + "--> " + a + "    return a", "a = x.sin() / return a", "");
        row("delegate",
            "graph():\n  %m : [num_users=1] = get_attr[target=m]\n    backend_id: B\n    lowered "
            "graph():\n  " +
                x + "      " + a + "      return a\n  return m",
            "a = x.sin() / return a | m = self.m / return m", "");
        row("bytecode",
            "def forward(self, p):\n    _fn_args = (p, )\n    x, = "
            "self._dynamo_bytecode_flatten(*_fn_args)\n    a = x.sin()\n"
            "    return self._dynamo_bytecode_unflatten((a,), _fn_args)",
            "a = x.sin() / return (a,)", "");
        row("no subgraph",
            def + "    f = self.body\n    w = torch.ops.higher_order.wrap(f, a)\n    return w",
            "a = x.sin() / f = self.body / w = torch.ops.higher_order.wrap(f, a) / return w",
            "lacks 1 subgraph that the graph calls: body (line 3)");
    }

    void saysWhatItRepairs() {
        QFETCH(QString, text);
        QFETCH(QString, calls);
        QFETCH(QString, note);
        GraphFile file;
        COMPARE_TEXT(errorOf([&] { file = opened(text); }), "no error");
        COMPARE_TEXT(callsOf(file.graphs.at(0)), calls.toStdString());
        QCOMPARE(file.graphs[0].caveat.empty(), note.isEmpty());
        VERIFY_CONTAINS(file.graphs[0].caveat, note.toStdString());
    }

    void keepsAnnotationsWithoutQuotes() {
        const Graph graph = forward("x: f32[2, 3]", {"y: i64[2][1]cpu = x.argmax(1)", "return y"});
        VERIFY_CONTAINS(printReadable(graph), "x: \"f32[2, 3]\"");
        VERIFY_CONTAINS(printReadable(graph), "y: \"i64[2][1]cpu\"");
    }

    void namesWrappingThatItCannotUndo() {
        VERIFY_CONTAINS(
            errorOf([] { forward("x", {"y = torch.add(x, 1\n6);  x = None", "return y"}); }),
            "seem wrapped");
    }

    void readsAnyArtifactOfATraceThatHoldsAGraph() {
        const QString record =
            R"(V0102 05:42:27.805000 7 a.py:1] {"artifact": {"name": "before_recompile_pre_grad", "encoding": "string"}, "has_payload": "0"})";
        COMPARE_TEXT(listed(opened(record + "\n" + prefixed(samples()[1], "\t"))),
                     "Before recompile pre-grad");
    }

    void damageIsReadOrRefused() {
        std::mt19937 random(qEnvironmentVariableIntValue("FXLENS_SEED"));
        const int rounds = std::max(qEnvironmentVariableIntValue("FXLENS_ROUNDS"), 2);
        const Lines pieces{"\n",
                           "...",
                           "\"",
                           "'",
                           "\\",
                           "\\n",
                           "(",
                           ")",
                           "%",
                           "&#",
                           ": ",
                           "return ",
                           "\n- ",
                           "\ndef forward(",
                           "\nlowered graph():\n"};
        for (const auto& [name, paste] : pastes())
            for (const QString& sample : samples())
                for (int round = 0; round < rounds; ++round) {
                    std::string text = paste(sample).toStdString();
                    for (auto edits = random() % 4; edits-- > 0;)
                        text.replace(random() % (text.size() + 1), random() % 30,
                                     pieces[random() % pieces.size()]);
                    text = text.substr(random() % 2 * (random() % text.size()),
                                       random() % (2 * text.size()));
                    const std::string error = errorOf([&] { printReadable(graphFrom(text)); });
                    QVERIFY2(error == "no error" || std::isdigit(error[0]), text.c_str());
                }
    }
};

}  // namespace fxlens::test

QTEST_APPLESS_MAIN(fxlens::test::PastesTest)
#include "PastesTest.moc"
