#pragma once

#include <QWidget>

#include "core/recording/PythonRules.h"
#include "views/rules/RuleController.h"

class QLabel;
class QLineEdit;
class QPushButton;

namespace fxlens {

class OutputLog;
class RuleEditor;

/// Offers to load the editor's rules by running them in the user's Python. Once they are loaded, it
/// has that Python try their checks on each graph that is shown.
class PythonRulesBar : public QWidget {
    Q_OBJECT

public:
    PythonRulesBar(LiveDocument& document, RuleController& controller, RuleEditor& editor);

    /// Shows the bar, also for a file that does not seem to need it.
    void offer();
    /// Ends Python and goes back to reading the text.
    void unload();
    BackgroundJobs& jobs() { return jobs_; }

private:
    struct Place {
        std::shared_ptr<OpenGraph> graph;
        StepId state = StepId::None;
        SubgraphId subgraph = SubgraphId::Root;
        bool operator==(const Place&) const = default;
    };

    void load();
    void followGraph();
    void adopt(const PythonRules& rules);
    void refresh();

    LiveDocument& document_;
    RuleController& controller_;
    const RuleEditor& editor_;
    QLabel* offer_;
    QLineEdit* interpreter_;
    QLineEdit* registering_;
    QPushButton* button_;
    OutputLog* log_;
    bool offered_ = false, loaded_ = false;
    PassRequest request_;
    Place asked_;
    std::vector<std::string> said_;
    std::shared_ptr<PythonServer> server_;  ///< Null unless the user has asked for it.
    BackgroundJobs jobs_;
};

}  // namespace fxlens
