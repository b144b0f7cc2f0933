#include "views/run/PathBar.h"

#include <QAbstractButton>
#include <QHBoxLayout>
#include <QPainter>
#include <algorithm>

#include "core/base/Strings.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/verify/VerdictWords.h"

namespace fxlens {
namespace {

constexpr int kTip = 7, kPadding = 3;

/// An arrow with the stage's title, and its verdict below that.
class StageButton : public QAbstractButton {
public:
    StageButton() {
        setCursor(Qt::PointingHandCursor);
        setFocusPolicy(Qt::TabFocus);
        setAttribute(Qt::WA_Hover);
        setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    }

    void setStage(const PathStage& stage) {
        stage_ = stage;
        stage_.place = {};
        setText(toQt(stage.title) + "\n" + stageWords(stage, Wording::Short));
        setToolTip(plainTip(toQt(stage.subject) + ": " + stageWords(stage, Wording::Full) + "\n" +
                            toQt(abbreviated(stage.detail, 1500))));
        setAccessibleName(toQt(stage.subject) + ": " + stageWords(stage, Wording::Full));
        update();
    }

    QSize sizeHint() const override {
        const QFontMetrics title(titleFont()), words(wordsFont());
        return {std::max(title.horizontalAdvance(text().section('\n', 0, 0)),
                         words.horizontalAdvance(text().section('\n', 1))) +
                    2 * kTip + kPadding,
                title.height() + words.height() + 2 * kPadding};
    }

    QSize minimumSizeHint() const override { return {3 * kTip, sizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        const Theme theme = Theme::of(palette());
        const QColor color = stage_.verdict ? colorOf(*stage_.verdict, theme) : theme.faint;
        const bool isWrong = stage_.verdict && stage_.verdict->fails() && !stage_.verdict->byDesign;
        const QRectF all = QRectF(rect()).adjusted(1, 1, -1, -1);
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        const bool stands = stage_.isShown || hasFocus();
        painter.setPen(QPen(stands ? theme.selection : theme.wash(theme.wire, 0.6F), stands ? 2 : 1,
                            hasFocus() ? Qt::DotLine : Qt::SolidLine));
        painter.setBrush(isWrong ? color : underMouse() ? theme.wash(theme.selection) : theme.card);
        painter.drawPolygon(QPolygonF({all.topLeft(),
                                       {all.right() - kTip, all.top()},
                                       {all.right(), all.center().y()},
                                       {all.right() - kTip, all.bottom()},
                                       all.bottomLeft(),
                                       {all.left() + kTip, all.center().y()}}));
        QRect room = rect().adjusted(kTip, kPadding, -kTip, -kPadding);
        const auto write = [&](const QString& line, const QFont& font, const QColor& ink) {
            painter.setFont(font);
            painter.setPen(isWrong ? theme.background : ink);
            const QFontMetrics metrics(font);
            painter.drawText(room, Qt::AlignHCenter | Qt::AlignTop,
                             metrics.elidedText(line, Qt::ElideRight, room.width()));
            room.setTop(room.top() + metrics.height());
        };
        write(text().section('\n', 0, 0), titleFont(), theme.text);
        write(text().section('\n', 1), wordsFont(), color);
    }

private:
    QFont titleFont() const {
        QFont bold = font();
        bold.setBold(true);
        return bold;
    }

    QFont wordsFont() const {
        QFont small = font();
        small.setPixelSize(std::max(10, fontInfo().pixelSize() * 5 / 6));
        return small;
    }

    PathStage stage_;
};

}  // namespace

PathBar::PathBar(LiveDocument& document) : document_(document) {
    setAccessibleName("Stages of the compilation");
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(4, 0, 4, 3);
    row->setSpacing(0);
    row->addStretch();
    document.watch(this, {Document::Event::State}, [this] {
        clicked_.reset();
        refresh();
    });
    hide();
}

void PathBar::refresh() {
    path_ = compilePathOf(document_);
    // Buttons are kept, so that the one that was pressed stays alive and keeps the focus.
    while (buttons_.size() < path_.size()) {
        const std::size_t at = buttons_.size();
        QAbstractButton* button = buttons_.emplace_back(new StageButton);
        static_cast<QHBoxLayout*>(layout())->insertWidget(static_cast<int>(at), button);
        connect(button, &QAbstractButton::clicked, this, [this, at] {
            const PathStage stage = path_.at(at);
            showFault(document_, stage.place);
            clicked_ = at;
            refresh();
            emit chosen(stage);
        });
    }
    for (std::size_t at = 0; at < buttons_.size(); ++at) {
        if (clicked_ && at < path_.size()) path_[at].isShown = at == clicked_;
        if (at < path_.size()) static_cast<StageButton*>(buttons_[at])->setStage(path_[at]);
        buttons_[at]->setVisible(at < path_.size());
    }
    setVisible(!path_.empty());
}

}  // namespace fxlens
