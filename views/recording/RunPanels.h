#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/document/inspect/RunFirings.h"
#include "views/common/BackgroundJobs.h"
#include "views/common/LiveDocument.h"
#include "views/common/TreePanel.h"

namespace fxlens {

/// A list about all graphs of the shown recording. It is made in the background, while in view.
class RunPanel : public TreePanel {
    Q_OBJECT

public:
    RunPanel(const QStringList& headers, LiveDocument& document);

protected:
    /// Runs off the GUI thread. What it returns makes the rows, on the GUI thread.
    using Rows = std::function<std::vector<TreeRow>()>;
    using Search = std::function<Rows(const RecordedGraphs&, const Progress&)>;

    virtual Search search() = 0;
    void showEvent(QShowEvent* event) override;
    /// "submod_0 › inference", for a graph by its place in the file.
    QString nameOfGraph(std::size_t graph) const;
    /// False if the rows are about another file by now.
    bool showGraph(std::size_t graph);
    LiveDocument& document() { return document_; }

private:
    void refresh();

    LiveDocument& document_;
    std::optional<RecordedGraphs> graphs_;
    BackgroundJobs jobs_;
};

/// The misses that PyTorch had, in groups of equal ones.
class RunMissesPanel : public RunPanel {
    Q_OBJECT

public:
    explicit RunMissesPanel(LiveDocument& document);

signals:
    void attemptRequested(std::size_t rule, fxlens::NodeId anchor);

protected:
    Search search() override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    TreeRow rowOf(const RecordedGraphs& graphs, const MissGroup& group);
    std::function<void()> choosing(const RunMiss& found);
    void openAttempt();

    std::optional<std::pair<std::size_t, NodeId>> chosen_;
};

/// Each rule's firings, with the dtypes and shapes of their captures.
class FiringsPanel : public RunPanel {
    Q_OBJECT

public:
    explicit FiringsPanel(LiveDocument& document);

signals:
    /// The document has gone to its state.
    void stepChosen();

protected:
    Search search() override;

private:
    TreeRow rowOf(const RuleFirings& rule);
};

}  // namespace fxlens
