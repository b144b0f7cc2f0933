#include "views/rules/AttemptView.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QLabel>
#include <QPlainTextEdit>
#include <QSlider>
#include <QSplitter>
#include <QToolButton>
#include <QVBoxLayout>

#include "core/base/Strings.h"
#include "core/rewrite/pattern/PatternPrinter.h"
#include "views/common/Text.h"
#include "views/rules/AttemptTrees.h"

namespace fxlens {

AttemptView::AttemptView(LiveDocument& document)
    : document_(document),
      trees_(new AttemptTrees(log_)),
      title_(new QLabel),
      slider_(new QSlider(Qt::Horizontal)),
      words_(new QPlainTextEdit) {
    title_->setTextFormat(Qt::PlainText);
    title_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    words_->setReadOnly(true);
    words_->setFrameShape(QFrame::NoFrame);
    auto* top = new QHBoxLayout;
    top->setContentsMargins(8, 0, 4, 0);
    top->addWidget(title_, 3);
    const auto addButton = [&](const QString& text, const QString& tip, auto act) {
        auto* button = new QToolButton;
        button->setText(text);
        button->setToolTip(tip);
        button->setAutoRaise(true);
        connect(button, &QToolButton::clicked, this, act);
        top->addWidget(button);
    };
    addButton("◀", "The comparison before (Up)",
              [this] { slider_->setValue(slider_->value() - 1); });
    top->addWidget(slider_, 1);
    addButton("▶", "The next comparison (Down)",
              [this] { slider_->setValue(slider_->value() + 1); });
    addButton("Copy as Python", "Copies this rule's pattern as Python that PyTorch accepts",
              [this] { copyAsPython(); });

    auto* halves = new QSplitter;
    halves->addWidget(trees_);
    halves->addWidget(words_);
    halves->setSizes({3000, 1000});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(top);
    layout->addWidget(halves, 1);
    setFocusProxy(trees_);

    connect(trees_, &AttemptTrees::chosen, slider_, &QSlider::setValue);
    connect(slider_, &QSlider::valueChanged, this, [this] {
        refresh();
        revealCurrent();
    });
    document.watch(this, {}, [this] { anchor_ = NodeId::None; });
    document.watch(this, {Document::Event::State}, [this] { attempt(); });
    attempt();
}

void AttemptView::open(std::size_t rule, NodeId anchor) {
    if (document_.isEmpty()) return;
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(document_.stepper().pipeline());
    if (rule >= guardedRules.size()) return;
    rule_ = rule;
    ruleName_ = guardedRules[rule].rule.name;
    anchor_ = anchor;
    attempt();
    revealCurrent();
}

QString AttemptView::explanation() const { return words_->toPlainText(); }

std::optional<GuardedRule> AttemptView::guarded() const {
    if (document_.isEmpty() || !document_.graph().contains(anchor_)) return std::nullopt;
    const std::vector<GuardedRule> guardedRules = guardedRulesOf(document_.stepper().pipeline());
    if (rule_ < guardedRules.size() && guardedRules[rule_].rule.name == ruleName_)
        return guardedRules[rule_];
    for (const GuardedRule& other : guardedRules)
        if (other.rule.name == ruleName_) return other;
    return std::nullopt;
}

void AttemptView::attempt() {
    const auto chosen = guarded();
    log_ = chosen ? document_.stepper().attempt(*chosen, anchor_) : AttemptLog();
    const QSignalBlocker quiet(slider_);
    slider_->setRange(0, static_cast<int>(log_.decisive));
    slider_->setValue(slider_->maximum());
    refresh();
}

void AttemptView::refresh() {
    trees_->setCurrent(slider_->value());
    slider_->setEnabled(!log_.rows.empty());
    if (log_.rows.empty()) {
        title_->setText("Select a node and press F2, or double-click a match or a near miss.");
        return words_->clear();
    }
    const auto row = static_cast<std::size_t>(slider_->value());
    title_->setText(QString("%1 (left) at %2 (right) · %3 of %4")
                        .arg(toQt(ruleName_.text()), toQt(document_.graph()[anchor_].name),
                             QString::number(row + 1), QString::number(log_.decisive + 1)));
    const auto captures = log_.capturesAfter(row);
    words_->setPlainText(
        toQt(log_.rows[row].message +
             (captures.empty() ? "" : "\n\nCaptured so far:\n" + joined(captures, "\n"))));
}

void AttemptView::revealCurrent() {
    if (log_.rows.empty()) return;
    const NodeId node = log_.rows[static_cast<std::size_t>(slider_->value())].node;
    if (document_.graph().contains(node)) document_.reveal(node);
}

void AttemptView::copyAsPython() {
    if (const auto chosen = guarded())
        QGuiApplication::clipboard()->setText(
            toQt(patternAsPython(*chosen->rule.pattern, ruleName_.text())));
}

}  // namespace fxlens
