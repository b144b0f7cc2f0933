#include "views/rules/PythonEdit.h"

#include <QAbstractItemView>
#include <QCompleter>
#include <QMimeData>
#include <QPainter>
#include <QRegularExpression>
#include <QScrollBar>
#include <QSyntaxHighlighter>
#include <QTextBlock>
#include <array>

#include "core/ops/Registry.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

const QStringList& inductorNames() {
    static const QStringList names =
        QString(
            "Arg CallFunction CallFunctionVarArgs CallMethod CallMethodVarArgs CallModule "
            "CallModuleVarArgs ExclusiveKeywordArg Ignored KeywordArg ListOf MULTIPLE "
            "MultiOutputPattern PatternMatcherPass RepeatedExpr config_flag fwd_only "
            "register_graph_pattern register_lowering_pattern register_replacement")
            .split(' ');
    return names;
}

class Highlighter : public QSyntaxHighlighter {
public:
    explicit Highlighter(QPlainTextEdit& edit) : QSyntaxHighlighter(edit.document()), edit_(edit) {}

protected:
    void highlightBlock(const QString& text) override {
        // One group for each colour. The state of a block says that a docstring is open at its end.
        static const QRegularExpression token(
            R"re((#.*)|(""".*?(?:"""|$)|"[^"]*"?|'[^']*'?)|\b(\d[\w.]*|None|True|False)\b|)re"
            R"re(\b(and|as|assert|def|elif|else|for|from|if|import|in|is|lambda|not|or|return|with)\b|)re"
            R"re(\b((?:aten|prims)\.[\w.]+|)re" +
            inductorNames().join('|') + R"re()\b)re");
        const Theme theme = Theme::of(edit_.palette());
        const std::array colors{theme.faint, theme.added, theme.pending,
                                theme.colorOf(Family::Matmul), theme.selection};
        const QString quotes(3, '"');
        const bool open = previousBlockState() == 1;
        const qsizetype close = text.indexOf(quotes);
        const qsizetype from = !open ? 0 : close < 0 ? text.size() : close + quotes.size();
        setFormat(0, static_cast<int>(from), theme.added);
        setCurrentBlockState(open != (text.count(quotes) % 2 == 1) ? 1 : 0);
        for (const QRegularExpressionMatch& match : token.globalMatch(text, from))
            setFormat(static_cast<int>(match.capturedStart()),
                      static_cast<int>(match.capturedLength()),
                      colors.at(static_cast<std::size_t>(match.lastCapturedIndex() - 1)));
    }

private:
    QPlainTextEdit& edit_;
};

}  // namespace

PythonEdit::PythonEdit() : gutter_(new QWidget(this)) {
    setFont(monospaceFont());
    setFrameShape(QFrame::NoFrame);
    setLineWrapMode(NoWrap);
    highlighter_ = new Highlighter(*this);
    setViewportMargins(fontMetrics().horizontalAdvance("99999"), 0, 0, 0);
    gutter_->installEventFilter(this);
    connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
}

void PythonEdit::showError(int line, const QString& cause) {
    errorLine_ = line;
    errorCause_ = cause;
    QList<QTextEdit::ExtraSelection> marks;
    if (const QTextBlock block = document()->findBlockByNumber(line - 1);
        line > 0 && block.isValid()) {
        const Theme theme = Theme::of(palette());
        QTextEdit::ExtraSelection mark{QTextCursor(block), {}};
        mark.format.setBackground(theme.wash(theme.removed));
        mark.format.setProperty(QTextFormat::FullWidthSelection, true);
        marks << mark;
    }
    setExtraSelections(marks);
    viewport()->update();
}

void PythonEdit::goToLine(int line) {
    const QTextBlock block = document()->findBlockByNumber(line - 1);
    if (block.isValid()) setTextCursor(QTextCursor(block));
    centerCursor();
    setFocus();
}

void PythonEdit::replaceText(const QString& text) {
    QTextCursor all(document());
    all.select(QTextCursor::Document);
    all.insertText(text);
    moveCursor(QTextCursor::Start);
}

void PythonEdit::changeEvent(QEvent* event) {
    QPlainTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange && highlighter_) highlighter_->rehighlight();
}

void PythonEdit::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    const bool enter = key == Qt::Key_Return || key == Qt::Key_Enter;
    const bool completing = completer_ && completer_->popup()->isVisible();
    if (completing && (enter || key == Qt::Key_Tab || key == Qt::Key_Escape))
        return event->ignore();
    if (key == Qt::Key_Space && event->modifiers() == Qt::ControlModifier)
        return offerCompletions(true);
    if (key == Qt::Key_Tab) return insertPlainText("    ");
    if (enter) {
        static const QRegularExpression indent("^ *");
        const QString line = textCursor().block().text().left(textCursor().positionInBlock());
        insertPlainText("\n" + indent.match(line).captured() +
                        (line.endsWith(':') || line.endsWith('(') ? "    " : ""));
        return ensureCursorVisible();
    }
    QPlainTextEdit::keyPressEvent(event);
    if (completing || (!event->text().isEmpty() && event->text()[0].isPrint()))
        offerCompletions(false);
}

QString PythonEdit::wordBeforeCursor() const {
    static const QRegularExpression word(R"([\w.]*$)");
    const QString line =
        textCursor().block().text().left(textCursor().positionInBlock()).right(200);
    return word.match(line).captured().remove("torch.ops.");
}

void PythonEdit::offerCompletions(bool asked) {
    if (!completer_) {
        QStringList words = inductorNames();
        for (const std::string_view name : operatorNames())
            if (!name.ends_with("out")) words << toQt(name);
        completer_ = new QCompleter(words, this);
        completer_->setWidget(this);
        completer_->popup()->setFont(font());
        connect(
            completer_, qOverload<const QString&>(&QCompleter::activated), this,
            [this](const QString& word) { insertPlainText(word.mid(wordBeforeCursor().size())); });
    }
    const QString word = wordBeforeCursor();
    completer_->setCompletionPrefix(word);
    const bool done = completer_->completionCount() == 1 && completer_->currentCompletion() == word;
    if (done || (!asked && word.size() < 5)) return completer_->popup()->hide();
    QRect place = cursorRect().translated(viewportMargins().left(), 0);
    place.setWidth(40 * fontMetrics().averageCharWidth());
    completer_->complete(place);
    completer_->popup()->setCurrentIndex(completer_->completionModel()->index(0, 0));
}

void PythonEdit::paintEvent(QPaintEvent* event) {
    QPlainTextEdit::paintEvent(event);
    const QTextBlock block = document()->findBlockByNumber(errorLine_ - 1);
    if (errorLine_ == 0 || !block.isValid()) return;
    QRectF line = blockBoundingGeometry(block).translated(contentOffset());
    line.setLeft(line.left() + fontMetrics().horizontalAdvance(block.text() + "    "));
    line.setRight(viewport()->width());
    QPainter painter(viewport());
    painter.setPen(Theme::of(palette()).removed);
    painter.drawText(line, Qt::AlignTop,
                     fontMetrics().elidedText("✗ " + errorCause_, Qt::ElideRight,
                                              static_cast<int>(line.width())));
}

void PythonEdit::resizeEvent(QResizeEvent* event) {
    QPlainTextEdit::resizeEvent(event);
    gutter_->setGeometry(0, 0, viewportMargins().left(), viewport()->height());
}

bool PythonEdit::eventFilter(QObject* watched, QEvent* event) {
    if (watched == gutter_ && event->type() == QEvent::Paint) paintLineNumbers();
    return QPlainTextEdit::eventFilter(watched, event);
}

void PythonEdit::paintLineNumbers() {
    QPainter painter(gutter_);
    const Theme theme = Theme::of(palette());
    for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
        const double top = blockBoundingGeometry(block).translated(contentOffset()).top();
        if (top > gutter_->height()) break;
        const int number = block.blockNumber() + 1;
        painter.setPen(number == errorLine_ ? theme.removed : theme.faint);
        painter.drawText(QRectF(0, top, gutter_->width() - 6, fontMetrics().height()),
                         Qt::AlignRight, QString::number(number));
    }
}

void PythonEdit::insertFromMimeData(const QMimeData* source) {
    if (source->hasUrls() && source->urls()[0].isLocalFile())
        emit fileDropped(source->urls()[0].toLocalFile());
    else
        QPlainTextEdit::insertFromMimeData(source);
}

}  // namespace fxlens
