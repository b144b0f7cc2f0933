#include "views/learn/ProseView.h"

#include <QBuffer>
#include <QImageReader>
#include <QTextBlock>
#include <QTextTable>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

const QTextDocument::MarkdownFeatures kDialect =
    QTextDocument::MarkdownFeatures(QTextDocument::MarkdownDialectGitHub) |
    QTextDocument::MarkdownNoHTML;

constexpr int kMostImageWidth = 340, kMostImageHeight = 600;

}  // namespace

ProseView::ProseView() {
    setOpenLinks(false);
    setFrameShape(QFrame::NoFrame);
    connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& url) {
        emit linkChosen(url.host().isEmpty() ? QUrl::fromPercentEncoding(url.toEncoded())
                                             : url.toString());
    });
}

void ProseView::begin(const QString& markdown, const std::map<std::string, std::string>& images) {
    document()->clear();
    document()->setMarkdown(markdown, kDialect);
    document()->setDocumentMargin(12);
    addImages(images);
    for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
        auto* table = qobject_cast<QTextTable*>(frame);
        if (!table) continue;
        QTextTableFormat format = table->format();
        format.setBorder(0);
        format.setCellSpacing(0);
        format.setCellPadding(2);
        format.setTopMargin(6);
        format.setWidth(QTextLength(QTextLength::PercentageLength, 100));
        table->setFormat(format);
    }
}

void ProseView::addImages(const std::map<std::string, std::string>& images) {
    for (const auto& [name, bytes] : images) {
        QBuffer buffer;
        buffer.setData(QByteArray::fromStdString(bytes));
        QImageReader reader(&buffer);
        const QSize size = reader.size().scaled(
            reader.size().boundedTo({kMostImageWidth, kMostImageHeight}), Qt::KeepAspectRatio);
        reader.setScaledSize(size * devicePixelRatio());
        QImage image = reader.read();
        image.setDevicePixelRatio(devicePixelRatio());
        if (!image.isNull())
            document()->addResource(QTextDocument::ImageResource, QUrl(toQt(name)), image);
    }
}

// For a null value, Qt would go on to look on the disk.
QVariant ProseView::loadResource(int /*type*/, const QUrl& /*name*/) {
    QImage blank(1, 1, QImage::Format_ARGB32);
    blank.fill(Qt::transparent);
    return blank;
}

void ProseView::addBox(const QString& title, const QColor& tint) {
    QTextFrameFormat format;
    format.setBackground(mixed(tint, palette().color(QPalette::Base), 0.13F));
    format.setPadding(8);
    if (document()->lastBlock().length() > 1) format.setTopMargin(8);
    end_ = document()->rootFrame()->lastCursorPosition();
    end_.insertFrame(format);
    end_.setBlockFormat({});
    if (title.isEmpty()) return;
    QTextCharFormat bold;
    bold.setFontWeight(QFont::Bold);
    end_.insertText(title, bold);
    addText(" ");
}

void ProseView::addMarkdown(std::string_view markdown) {
    // Piece by piece, as a whole fragment would bring its block along.
    QTextDocument parsed;
    parsed.setMarkdown(toQt(markdown), kDialect);
    for (QTextBlock block = parsed.begin(); block.isValid(); block = block.next())
        for (auto piece = block.begin(); !piece.atEnd(); ++piece)
            end_.insertText(piece.fragment().text(), piece.fragment().charFormat());
}

void ProseView::addText(const QString& text, const QString& link) {
    QTextCharFormat format;
    format.setAnchor(!link.isEmpty());
    if (!link.isEmpty()) format.setAnchorHref(link);
    end_.insertText(text, format);
}

void ProseView::addParagraph() {
    QTextBlockFormat format;
    format.setTopMargin(5);
    end_.insertBlock(format);
}

void ProseView::addAside(const QString& text) {
    QTextCharFormat format;
    format.setForeground(Theme::of(palette()).faint);
    end_.insertBlock({});
    end_.insertText(text, format);
}

void ProseView::finish() {
    for (QTextBlock block = document()->begin(); block.isValid(); block = block.next())
        restyle(block);
}

void ProseView::restyle(const QTextBlock& block) {
    const Theme theme = Theme::of(palette());
    QTextCursor cursor(block);
    QTextBlockFormat format = block.blockFormat();
    const bool code = format.hasProperty(QTextFormat::BlockCodeLanguage);
    if (code) {
        format.setNonBreakableLines(false);
        format.setBackground(mixed(theme.wire, palette().color(QPalette::Base), 0.13F));
    } else if (cursor.currentFrame() == document()->rootFrame() && block.length() == 1) {
        format = {};  // Qt keeps an empty block between two frames
        format.setLineHeight(6, QTextBlockFormat::FixedHeight);
    } else if (cursor.currentFrame() == document()->rootFrame()) {
        format.setTopMargin(block.textList() ? 2 : 8);
        format.setBottomMargin(block.textList() ? 2 : 8);
    }
    if (format.lineHeightType() == QTextBlockFormat::SingleHeight && !code &&
        !block.text().contains(QChar::ObjectReplacementCharacter))
        format.setLineHeight(115, QTextBlockFormat::ProportionalHeight);
    cursor.setBlockFormat(format);
    for (const QTextLayout::FormatRange& piece : block.textFormats()) {
        QTextCharFormat look = piece.format;
        if (look.isAnchor()) look.setForeground(theme.selection);
        if (code || look.fontFixedPitch()) {
            look.setFontFamilies({monospaceFont().family()});
            look.clearProperty(QTextFormat::FontPixelSize);
            look.setFontPointSize(fontInfo().pointSizeF() * 0.95);
        }
        cursor.setPosition(block.position() + piece.start);
        cursor.setPosition(block.position() + piece.start + piece.length, QTextCursor::KeepAnchor);
        cursor.setCharFormat(look);
    }
}

}  // namespace fxlens
