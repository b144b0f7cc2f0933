#pragma once

#include <QWidget>

#include "core/rewrite/explain/AttemptLog.h"
#include "views/common/LiveDocument.h"

class QLabel;
class QPlainTextEdit;
class QSlider;

namespace fxlens {

class AttemptTrees;

/// The match view: steps through one attempt of a rule at a node, forwards and backwards. It makes
/// the attempt again whenever the graph or the rules change.
class AttemptView : public QWidget {
    Q_OBJECT

public:
    explicit AttemptView(LiveDocument& document);

    /// Starts at the comparison that decided it. `rule` counts as `guardedRulesOf` does.
    void open(std::size_t rule, NodeId anchor);
    /// The current comparison in words, and the captures so far.
    QString explanation() const;

private:
    void attempt();
    void refresh();
    void revealCurrent();
    void copyAsPython();
    std::optional<GuardedRule> guarded() const;

    LiveDocument& document_;
    std::size_t rule_ = 0;
    Name ruleName_;
    NodeId anchor_ = NodeId::None;
    AttemptLog log_;
    AttemptTrees* trees_;
    QLabel* title_;
    QSlider* slider_;
    QPlainTextEdit* words_;
};

}  // namespace fxlens
