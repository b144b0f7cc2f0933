#include "views/profile/ProfilePanel.h"

#include <fmt/format.h>

#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QFormLayout>
#include <QGuiApplication>
#include <QLabel>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QTabWidget>
#include <algorithm>
#include <utility>

#include "core/base/Strings.h"
#include "core/document/services/ProfilableGemms.h"
#include "core/gemm/fusion/PyTorchText.h"
#include "core/gemm/problem/Routing.h"
#include "core/ir/SymParser.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/profile/ExperimentPage.h"
#include "views/profile/LogPlot.h"
#include "views/profile/MeasureDialog.h"
#include "views/profile/ModelPage.h"
#include "views/profile/TimesPage.h"
#include "views/recording/Fields.h"

namespace fxlens {
namespace {

enum Page : std::uint8_t { kTimes, kEdit, kSweep, kAll, kCuda };

std::string statusOf(const ProfileState& state, const Baselines& baselines) {
    if (state.failure && state.failure->kind != gpu::Failure::Kind::NoGpu)
        return "Not profiled: " + state.failure->message + ".";
    if (!state.report) return {};
    return fmt::format("{}{} on {}\n{}", state.report->problem, state.edited ? ", edited," : "",
                       state.report->device, headlineOf(*state.report, baselines));
}

std::string noteOn(const ModelGemm& gemm) {
    if (gemm.region.size() < 2) return gemm.stops;
    return fmt::format("Its region has {}. {}", counted(gemm.region.size(), "node"), gemm.stops);
}

QList<LogPlot::Series> seriesOf(const ProfileState& state) {
    QList<LogPlot::Series> series{{"Fused"}, {"Unfused"}, {"Product alone"}};
    for (const auto& [m, report] : state.sweep) {
        const auto rows = static_cast<double>(m);
        series[0].points << QPointF(rows, report.fused.median);
        series[1].points << QPointF(rows, report.unfused.median);
        series[2].points << QPointF(rows, report.gemm.median);
    }
    return series;
}

QComboBox* routingBox() {
    auto* box = new QComboBox;
    box->setObjectName("profileRouting");
    box->setEditable(true);
    box->setInsertPolicy(QComboBox::NoInsert);
    box->setToolTip("How tokens spread over experts. Choose a way, or type weights such as 3,1,0");
    for (const auto& [name, description] : kRoutings) {
        box->addItem(toQt(name));
        box->setItemData(box->count() - 1, toQt(description), Qt::ToolTipRole);
    }
    return box;
}

}  // namespace

ProfilePanel::ProfilePanel(LiveDocument& document, Command localWorker)
    : document_(document),
      localWorker_(std::move(localWorker)),
      gemms_(document),
      noGpu_(plainLabel("profileNoGpu")),
      title_(plainLabel("profileTitle")),
      button_(new QPushButton),
      tune_(new QCheckBox("Tune")),
      compare_(new QCheckBox("PyTorch")),
      form_(new QFormLayout),
      worker_(rememberedField("gpu/worker", "This machine; or: ssh HOST ./fxlens-gpu")),
      python_(rememberedField("gpu/python", "python3 on the worker's machine")),
      sizes_(new QLineEdit),
      routing_(routingBox()),
      activity_(new QProgressBar),
      status_(plainLabel("profileStatus")),
      pages_(new QTabWidget),
      times_(new TimesPage),
      experiment_(new ExperimentPage),
      sweepButton_(new QPushButton("Sweep M")),
      sweep_(new LogPlot("M", "µs")),
      model_(new ModelPage(document)),
      cuda_(new QPlainTextEdit),
      measure_(new MeasureDialog(document, this)),
      runner_([this](const QString& message) { emit failed("Not profiled: " + message); }) {
    QFont bold = font();
    bold.setBold(true);
    title_->setFont(bold);
    noGpu_->setFrameShape(QFrame::StyledPanel);
    noGpu_->setMargin(4);
    tune_->setToolTip("Time several tile shapes and take the fastest");
    compare_->setObjectName("profileCompare");
    compare_->setChecked(true);
    compare_->setToolTip("Time the same region under torch.compile too");
    worker_->setObjectName("profileWorker");
    worker_->setToolTip("A command that starts fxlens-gpu: through ssh, srun or docker exec -i");
    python_->setObjectName("profilePython");
    python_->setToolTip("A Python that has PyTorch and the same card: ssh HOST venv/bin/python");
    sizes_->setObjectName("profileSizes");
    activity_->setTextVisible(false);
    activity_->setFixedHeight(6);
    createPages();

    auto* header = new QHBoxLayout;
    header->addWidget(title_, 1);
    header->addWidget(tune_);
    header->addWidget(button_);
    form_->addRow("Worker", worker_);
    form_->addRow(compare_, python_);
    form_->addRow("Sizes", sizes_);
    form_->addRow("Routing", routing_);
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(noGpu_);
    layout->addLayout(header);
    layout->addLayout(form_);
    layout->addWidget(activity_);
    layout->addWidget(status_);
    layout->addWidget(pages_, 1);

    connect(button_, &QPushButton::clicked, this, [this] { isBusy() ? cancel() : profile(); });
    connect(compare_, &QCheckBox::toggled, python_, &QWidget::setEnabled);
    connect(sizes_, &QLineEdit::editingFinished, this, &ProfilePanel::followGraph);
    connect(sizes_, &QLineEdit::returnPressed, this, &ProfilePanel::profile);
    connect(routing_->lineEdit(), &QLineEdit::returnPressed, this, &ProfilePanel::profile);
    connect(experiment_, &ExperimentPage::runRequested, this, &ProfilePanel::profile);
    connect(experiment_, &ExperimentPage::edited, this,
            [this] { pages_->setTabText(kEdit, experiment_->isEdited() ? "Edit *" : "Edit"); });
    connect(times_, &TimesPage::timelineRequested, this, [this] { profileTarget(true); });
    connect(sweepButton_, &QPushButton::clicked, this, &ProfilePanel::sweep);
    connect(model_, &ModelPage::profileRequested, this, &ProfilePanel::profileAll);
    connect(model_, &ModelPage::measureRequested, this, &ProfilePanel::measureInModel);
    connect(measure_, &MeasureDialog::measured, this, &ProfilePanel::showState);
    connect(&runner_, &ProfileRunner::changed, this, &ProfilePanel::followRun);
    connect(&gemms_, &LiveGemms::ended, this, [this] {
        if (!target() && pages_->currentIndex() == kTimes) pages_->setCurrentIndex(kAll);
        auto act = std::exchange(awaiting_, nullptr);
        act ? withRegions(std::move(act)) : followTarget();
    });
    document.watch(this, {}, [this] { awaiting_ = nullptr; });
    document.watch(this, {Document::Event::State}, [this] {
        if (isVisible()) followGraph();
    });
    document.watch(this, {Document::Event::Subgraph, Document::Event::Selection}, [this] {
        if (isVisible()) followTarget();
    });
    followGraph();
}

void ProfilePanel::createPages() {
    auto* sweepPage = new QWidget;
    auto* layout = new QVBoxLayout(sweepPage);
    layout->addWidget(sweepButton_, 0, Qt::AlignRight);
    layout->addWidget(sweep_, 1);
    sweepButton_->setObjectName("Sweep M");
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
    pages_->addTab(sweepPage, "Sweep");
    pages_->addTab(model_, "All GEMMs");
    pages_->addTab(cuda_, "CUDA");
}

void ProfilePanel::profile() { profileTarget(false); }

void ProfilePanel::profileTarget(bool withTimeline) {
    withRegions([this, withTimeline](const Model& model) {
        const ModelGemm* gemm = target();
        if (!gemm) return pages_->setCurrentIndex(kAll);
        if (!gemm->canBeTimed()) return;
        ProfileSettings chosen = settings();
        chosen.timeline = withTimeline;
        const auto edited = experiment_->edits();
        runner_.start({edited ? planExperiment(document_.shownGraph(), gemm->node, *edited)
                              : planProfile(document_.shownGraph(), model, *gemm)},
                      chosen);
        if (pages_->currentIndex() == kSweep || pages_->currentIndex() == kAll)
            pages_->setCurrentIndex(kTimes);
    });
}

void ProfilePanel::sweep() {
    withRegions([this](const Model&) {
        const ProfileSettings chosen = settings();
        if (const auto experiment = experiment_->experiment();
            experiment && experiment_->isEnabled())
            runner_.start(planSweep(document_.shown(), target()->node, *experiment), chosen);
        pages_->setCurrentIndex(kSweep);
    });
}

void ProfilePanel::profileAll() {
    withRegions([this](const Model& model) {
        const ProfileSettings chosen = settings();
        pages_->setCurrentIndex(kAll);
        isRanking_ = true;
        runner_.start(planAll(document_.shownGraph(), model), chosen);
    });
}

void ProfilePanel::copyAsPyTorch() {
    if (isBusy()) return emit announced("Nothing was copied, as a profile is under way.");
    withRegions([this](const Model& model) {
        try {
            const ModelGemm* gemm = target();
            if (!gemm) throw std::invalid_argument("select a GEMM, or a node of its region.");
            const auto edited = experiment_->edits();
            QGuiApplication::clipboard()->setText(
                toQt(edited ? pyTorchText(graphOf(*edited)) : pyTorchTextOf(*model, *gemm)));
            emit announced("Copied " + title_->text() + " as PyTorch code.");
        } catch (const std::exception& error) {
            emit failed("Not copied: " + toQt(error.what()));
        }
    });
}

void ProfilePanel::measureInModel() {
    if (document_.isEmpty()) return;
    runner_.release();
    Command worker = localWorker_;
    try {
        worker = settings().worker;
    } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch): the local one serves
    }
    measure_->present(worker.back().ends_with("fxlens-gpu") ? worker.back() : "");
}

void ProfilePanel::cancel() {
    runner_.cancel();
    if (std::exchange(awaiting_, nullptr)) showState();
}

ProfileState ProfilePanel::state() const {
    const NodeId node = target() ? target()->node : profileTargetOf(document_);
    if (node == NodeId::None || !document_.shown().profiles.contains(node)) return {};
    return *document_.shown().profiles.at(node);
}

void ProfilePanel::showEvent(QShowEvent* /*event*/) { followGraph(); }

void ProfilePanel::hideEvent(QHideEvent* /*event*/) { emit regionChanged({}); }

void ProfilePanel::withRegions(std::function<void(const Model&)> act) {
    if (document_.isEmpty() || isBusy()) return;
    followGraph();
    if (!refusal_.isEmpty() || !gemms_.failure().isEmpty()) return;
    try {
        if (const Model model = gemms_.current())
            act(model);
        else
            awaiting_ = std::move(act);
    } catch (const std::invalid_argument& error) {
        refusal_ = toQt(error.what());
    }
    showState();
}

ProfileSettings ProfilePanel::settings() const {
    ProfileSettings chosen{splitCommand(worker_->text().toStdString()),
                           {},
                           tune_->isChecked(),
                           routing_->currentText().toStdString()};
    if (compare_->isChecked()) chosen.python = splitCommand(python_->text().toStdString());
    if (compare_->isChecked() && chosen.python.empty()) chosen.python = pythonBeside(chosen.worker);
    if (chosen.worker.empty()) chosen.worker = localWorker_;
    return chosen;
}

const ModelGemm* ProfilePanel::target() const {
    const Model model = gemms_.current();
    if (!model) return nullptr;
    const ModelGemm* gemm = model->ownerOf(document_.selection());
    return gemm ? gemm : model->ownerOf(profileTargetOf(document_));
}

void ProfilePanel::followGraph() {
    const QString offered = toQt(joined(sizesToOffer(document_), ", ", [](const auto& size) {
        return fmt::format("{}={}", size.first, size.second);
    }));
    if (sizes_->placeholderText() != offered) sizes_->setText(offered);
    sizes_->setPlaceholderText(offered);
    form_->setRowVisible(sizes_, !offered.isEmpty());
    refusal_.clear();
    try {
        gemms_.request(parseBindings(sizes_->text().toStdString()));
    } catch (const std::invalid_argument& error) {
        refusal_ = toQt(error.what());
    }
    followTarget();
}

void ProfilePanel::followTarget() {
    const Model model = gemms_.current();
    const ModelGemm* gemm = target();
    if (gemm)
        title_->setText(toQt(model->graph.pathOf(gemm->node) +
                             (gemm->module.empty() ? "" : " in " + gemm->module)));
    else if (model)
        title_->setText(model->gemms.empty() ? "This graph has no GEMM"
                                             : "Select a flex_gemm or a matrix product");
    else
        title_->setText(gemms_.failure().isEmpty() ? "Finding the regions…" : "No regions");
    note_ = gemm ? toQt(noteOn(*gemm)) : gemms_.failure();
    std::optional<Experiment> original;
    try {
        if (gemm && gemm->canBeTimed()) original = experimentOf(*model, *gemm);
    } catch (const std::exception& error) {
        if (gemm && gemm->kernels == std::vector{gemm->node}) note_ = toQt(error.what());
    }
    const auto isGrouped = [](const ModelGemm& each) { return contains(each.op, "._grouped_mm"); };
    form_->setRowVisible(routing_, (original && original->groups > 0) ||
                                       (model && std::ranges::any_of(model->gemms, isGrouped)));
    experiment_->setOriginal(
        original,
        original ? timedExperiment(document_.shown(), gemm->node, *original) : Experiment());
    emit regionChanged(gemm && isVisible() ? gemm->region : std::vector<NodeId>());
    showState();
}

void ProfilePanel::followRun() {
    showState();
    const bool hasSaving =
        isRanking_ && !document_.isEmpty() && !savingsByNode(document_.shown()).empty();
    isRanking_ = isRanking_ && !hasSaving && runner_.isBusy();
    if (hasSaving) emit rankingStarted();
    emit heard();
}

void ProfilePanel::showState() {
    const ModelGemm* gemm = target();
    const ProfileState known = gemm ? state() : ProfileState();
    const Baselines baselines =
        known.report ? baselinesOf(document_.shown())[gemm->node] : Baselines();
    const GemmTimer::Status& run = runner_.status();
    noGpu_->setVisible(!run.noGpu.empty());
    noGpu_->setText(
        toQt("No GPU to time on: " + run.noGpu + ". To use another machine's GPU, set Worker."));
    button_->setText(isBusy() ? "Cancel" : "Profile");
    button_->setEnabled(isBusy() || (gemm && gemm->canBeTimed()));
    times_->setCanRun(!isBusy() && gemm && gemm->canBeTimed());
    sweepButton_->setEnabled(!isBusy() && experiment_->isEnabled());
    activity_->setVisible(isBusy());
    activity_->setRange(0, runner_.isBusy() && run.total > 2 ? static_cast<int>(run.total) : 0);
    activity_->setValue(static_cast<int>(run.done));

    QStringList lines{known.edited ? "" : note_};
    if (!refusal_.isEmpty())
        lines << "Not profiled: " + refusal_ + ".";
    else if (!known.running || !runner_.isBusy())
        lines << toQt(statusOf(known, baselines));
    if (runner_.isBusy() && !run.doing.empty()) lines << toQt(run.doing) + "…";
    lines.removeAll("");
    status_->setText(lines.join('\n'));
    status_->setVisible(!lines.isEmpty());

    times_->setReport(known.report, baselines);
    sweep_->setSeries(seriesOf(known));
    model_->refresh(gemms_.current().get(), gemm ? gemm->node : NodeId::None, isBusy());
    if (const QString source = toQt(known.cuda); source != cuda_->toPlainText())
        cuda_->setPlainText(source);
    if (!run.noGpu.empty() && isBusy() && pages_->currentIndex() == kTimes)
        pages_->setCurrentIndex(kCuda);
}

}  // namespace fxlens
