#pragma once

#include <QTimer>

#include "app/window/Workbench.h"
#include "views/learn/LessonController.h"

namespace fxlens {

class RuleController;
class RuleEditor;

/// Puts the open page's graph and rules into the window, and does what its links say. While another
/// graph is shown, the rule editor has the user's own text back.
class LessonWindowController : public QObject {
    Q_OBJECT

public:
    LessonWindowController(Workbench& bench, LessonController& controller, RuleController& rules,
                           RuleEditor& editor, QObject* parent);

    void follow(const learn::Link& link);
    void showLine(int line);
    /// As an edit that can be undone.
    void showSolution(const QString& rules);

signals:
    void pageShown();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct OwnRules {
        QString path, text;
        bool modified, inUse;
        Pipeline before, after;
    };

    /// Null if it has been closed.
    std::shared_ptr<OpenGraph> openGraph() const;
    bool isShown() const;
    void openPage(bool afresh);
    /// Shows the lesson's graph, and opens it again if it was closed.
    void bringBack();
    void replaceGraph();
    void closeGraph(const std::shared_ptr<OpenGraph>& graph);
    void rulesEdited();
    void lendEditor();
    void returnEditor();
    void showText(const QString& text);
    void select(const std::string& name);
    void act(const learn::Link& link);

    Workbench& bench_;
    LessonController& controller_;
    RuleController& rules_;
    RuleEditor& editor_;
    /// What `graph_` was opened for.
    std::shared_ptr<const learn::Lesson> lesson_;
    std::size_t setup_ = 0;
    std::weak_ptr<OpenGraph> graph_;
    std::optional<OwnRules> own_;  ///< Set while the editor holds the lesson's rules.
    bool changing_ = false;
    /// A link waits for the editor's text to be read.
    std::optional<learn::Link> waiting_;
    QTimer poll_;
};

}  // namespace fxlens
