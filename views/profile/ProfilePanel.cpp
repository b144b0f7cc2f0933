#include "views/profile/ProfilePanel.h"

#include <fmt/core.h>

#include <QCheckBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>
#include <QTabWidget>

#include "core/base/Strings.h"
#include "core/gemm/fusion/FlexGemmCall.h"
#include "core/gemm/fusion/Lowering.h"
#include "core/ir/SymParser.h"
#include "core/ops/FlexGemm.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/profile/ExperimentPage.h"
#include "views/profile/LogPlot.h"
#include "views/profile/RankingTable.h"
#include "views/profile/TimesPage.h"

namespace fxlens {
namespace {

constexpr const char* kWorkerSetting = "gpu/worker";
enum Page : std::uint8_t { kTimes, kEdit, kSweep, kAll, kCuda };

std::string statusOf(const ProfileState& state) {
    if (state.running) return state.stage + "…";
    if (state.failure && state.failure->kind == gpu::Failure::Kind::NoGpu)
        return "No GPU to time it on: " + state.failure->message +
               ".\nTo use another machine's GPU, set Worker.";
    if (state.failure) return "Not profiled: " + state.failure->message + ".";
    if (!state.report) return {};
    return fmt::format("{}{} on {}\nFused is {:.2f} times as fast as unfused{}.",
                       state.report->problem, state.edited ? ", edited," : "", state.report->device,
                       state.report->unfused.median / state.report->fused.median,
                       gpu::flawNote(state.report->flaw));
}

QList<LogPlot::Series> seriesOf(const ProfileState& state) {
    QList<LogPlot::Series> series{{"Fused"}, {"Unfused"}, {"cuBLASLt alone"}};
    for (const auto& [m, report] : state.sweep) {
        const auto rows = static_cast<double>(m);
        series[0].points << QPointF(rows, report.fused.median);
        series[1].points << QPointF(rows, report.unfused.median);
        series[2].points << QPointF(rows, report.gemm.median);
    }
    return series;
}

}  // namespace

ProfilePanel::ProfilePanel(LiveDocument& document, Command localWorker)
    : document_(document),
      localWorker_(std::move(localWorker)),
      title_(plainLabel("profileTitle")),
      button_(new QPushButton),
      tune_(new QCheckBox("Tune")),
      form_(new QFormLayout),
      worker_(new QLineEdit(QSettings().value(kWorkerSetting).toString())),
      sizes_(new QLineEdit),
      activity_(new QProgressBar),
      status_(plainLabel("profileStatus")),
      pages_(new QTabWidget),
      times_(new TimesPage),
      experiment_(new ExperimentPage),
      sweep_(new LogPlot("M", "µs")),
      ranking_(new RankingTable(document)),
      cuda_(new QPlainTextEdit),
      runner_([this](const QString& message) { emit failed("Not profiled: " + message); }) {
    QFont bold = font();
    bold.setBold(true);
    title_->setFont(bold);
    tune_->setToolTip("Time several tile shapes and take the fastest");
    worker_->setObjectName("profileWorker");
    worker_->setPlaceholderText("This machine; or: ssh HOST ./fxlens-gpu");
    worker_->setToolTip("A command that starts fxlens-gpu: through ssh, srun or docker exec -i");
    sizes_->setObjectName("profileSizes");
    activity_->setTextVisible(false);
    activity_->setFixedHeight(6);
    createPages();

    auto* header = new QHBoxLayout;
    header->addWidget(title_, 1);
    header->addWidget(tune_);
    header->addWidget(button_);
    form_->addRow("Worker", worker_);
    form_->addRow("Sizes", sizes_);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(header);
    layout->addLayout(form_);
    layout->addWidget(activity_);
    layout->addWidget(status_);
    layout->addWidget(pages_, 1);

    connect(button_, &QPushButton::clicked, this, [this] { isBusy() ? cancel() : profile(); });
    connect(sizes_, &QLineEdit::editingFinished, this, &ProfilePanel::followTarget);
    connect(sizes_, &QLineEdit::returnPressed, this, &ProfilePanel::profile);
    connect(experiment_, &ExperimentPage::runRequested, this, &ProfilePanel::profile);
    connect(experiment_, &ExperimentPage::edited, this,
            [this] { pages_->setTabText(kEdit, experiment_->isEdited() ? "Edit *" : "Edit"); });
    connect(&runner_, &ProfileRunner::changed, this, &ProfilePanel::showState);
    connect(&runner_, &ProfileRunner::changed, this, &ProfilePanel::heard);
    document.watch(this, {Document::Event::Subgraph, Document::Event::State}, [this] {
        target_ = NodeId::None;
        if (isVisible()) followTarget();
    });
    document.watch(this, {Document::Event::Selection}, [this] {
        if (isVisible() && profileTargetOf(document_) != target_) followTarget();
    });
    followTarget();
}

void ProfilePanel::createPages() {
    const auto under = [this](const QString& action, void (ProfilePanel::*start)(),
                              QWidget* content) {
        auto* page = new QWidget;
        auto* layout = new QVBoxLayout(page);
        starters_ << new QPushButton(action);
        starters_.back()->setObjectName(action);
        connect(starters_.back(), &QPushButton::clicked, this, start);
        layout->addWidget(starters_.back(), 0, Qt::AlignRight);
        layout->addWidget(content, 1);
        return page;
    };
    sweep_->setObjectName("profileSweep");
    cuda_->setObjectName("profileCuda");
    cuda_->setReadOnly(true);
    cuda_->setFont(monospaceFont(11));
    cuda_->setLineWrapMode(QPlainTextEdit::NoWrap);
    cuda_->setPlaceholderText("The generated CUDA appears here.");
    pages_->setDocumentMode(true);
    pages_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    pages_->addTab(times_, "Times");
    pages_->addTab(experiment_, "Edit");
    pages_->addTab(under("Sweep M", &ProfilePanel::sweep, sweep_), "Sweep");
    pages_->addTab(under("Profile All", &ProfilePanel::profileAll, ranking_), "All GEMMs");
    pages_->addTab(cuda_, "CUDA");
}

void ProfilePanel::profile() {
    launch([this](const ProfileSettings& settings) {
        if (target_ == NodeId::None) return;
        const bool edited = experiment_->isEnabled() && experiment_->isEdited();
        runner_.start(
            {planProfile(document_.shown(), target_,
                         edited ? experiment_->experiment() : std::nullopt, settings.sizes)},
            settings);
        if (pages_->currentIndex() == kSweep) pages_->setCurrentIndex(kTimes);
    });
}

void ProfilePanel::sweep() {
    launch([this](const ProfileSettings& settings) {
        if (const auto experiment = experiment_->experiment();
            experiment && experiment_->isEnabled())
            runner_.start(planSweep(document_.shown(), target_, *experiment), settings);
        pages_->setCurrentIndex(kSweep);
    });
}

void ProfilePanel::profileAll() {
    launch([this](const ProfileSettings& settings) {
        runner_.profileAll(document_, settings);
        pages_->setCurrentIndex(kAll);
        emit rankingStarted();
    });
}

ProfileState ProfilePanel::state() const {
    const NodeId node = profileTargetOf(document_);
    if (node == NodeId::None || !document_.shown().profiles.contains(node)) return {};
    return *document_.shown().profiles.at(node);
}

void ProfilePanel::showEvent(QShowEvent* /*event*/) { followTarget(); }

void ProfilePanel::launch(const std::function<void(const ProfileSettings&)>& start) {
    if (document_.isEmpty() || isBusy()) return;
    followTarget();
    try {
        const Command typed = splitCommand(worker_->text().toStdString());
        start({typed.empty() ? localWorker_ : typed, sizes(), tune_->isChecked()});
        QSettings().setValue(kWorkerSetting, worker_->text());
        showState();
    } catch (const std::invalid_argument& error) {
        status_->setText("Not profiled: " + toQt(error.what()) + ".");
    }
}

Bindings ProfilePanel::sizes() const {
    return sizes_->placeholderText().isEmpty() ? Bindings()
                                               : parseBindings(sizes_->text().toStdString());
}

void ProfilePanel::followTarget() {
    target_ = profileTargetOf(document_);
    const std::vector<NodeId> all =
        document_.isEmpty() ? std::vector<NodeId>() : profilableNodes(document_.graph());
    title_->setText(target_ != NodeId::None ? toQt(document_.graph().pathOf(target_))
                    : all.empty()           ? "This graph has no GEMM"
                                            : "Select a flex_gemm or a matrix product");
    std::set<std::string> symbols;
    for (const NodeId node : all) symbols.merge(freeSymbolsOf(document_.graph(), node));
    const QString example =
        toQt(joined(symbols, ", ", [](const std::string& symbol) { return symbol + "=1024"; }));
    if (sizes_->placeholderText() != example) sizes_->setText(example);
    sizes_->setPlaceholderText(example);
    form_->setRowVisible(sizes_, !symbols.empty());

    note_.clear();
    std::optional<Experiment> original;
    try {
        if (target_ != NodeId::None) {
            if (isProduct(document_.graph()[target_].call))
                note_ = toQt(epilogueSummary(document_.graph(), target_));
            original = experimentOf(sizedGemm(document_.graph(), target_, sizes()));
        }
    } catch (const std::exception& error) {
        if (note_.isEmpty()) note_ = toQt(error.what());
    }
    experiment_->setOriginal(
        original, original ? timedExperiment(document_.shown(), target_, *original) : Experiment());
    showState();
}

void ProfilePanel::showState() {
    const ProfileState known = state();
    button_->setText(isBusy() ? "Cancel" : "Profile");
    button_->setEnabled(isBusy() || target_ != NodeId::None);
    starters_[0]->setEnabled(!isBusy() && experiment_->isEnabled());
    starters_[1]->setEnabled(!isBusy() && !document_.isEmpty());
    activity_->setVisible(isBusy());
    activity_->setRange(0, runner_.progress().second);
    activity_->setValue(runner_.progress().first);
    const QString status = toQt(statusOf(known));
    status_->setText((known.edited ? status : note_ + "\n" + status).trimmed());
    times_->setReport(known.report);
    sweep_->setSeries(seriesOf(known));
    ranking_->refresh();
    if (const QString source = toQt(known.cuda); source != cuda_->toPlainText())
        cuda_->setPlainText(source);
    const bool noGpu = known.failure && known.failure->kind == gpu::Failure::Kind::NoGpu;
    if (noGpu && isBusy() && pages_->currentIndex() == kTimes) pages_->setCurrentIndex(kCuda);
}

}  // namespace fxlens
