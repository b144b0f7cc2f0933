#pragma once

#include <QTextBrowser>
#include <QTextCursor>
#include <map>

namespace fxlens {

/// Shows Markdown, without any HTML in it, and tinted boxes after it. It loads nothing by itself.
class ProseView : public QTextBrowser {
    Q_OBJECT

public:
    ProseView();

    /// Starts a new page. `images` holds the bytes of those that it may show, by name.
    void begin(const QString& markdown, const std::map<std::string, std::string>& images = {});
    /// What is added from now on goes into a new box, which starts with the title.
    void addBox(const QString& title, const QColor& tint);
    void addMarkdown(std::string_view markdown);
    void addText(const QString& text, const QString& link = {});
    void addParagraph();
    /// On a line of its own, and faint.
    void addAside(const QString& text);
    void finish();

    QVariant loadResource(int type, const QUrl& name) override;

signals:
    /// As the text spells it: "node:mm".
    void linkChosen(const QString& destination);

private:
    void restyle(const QTextBlock& block);
    void addImages(const std::map<std::string, std::string>& images);

    QTextCursor end_;
};

}  // namespace fxlens
