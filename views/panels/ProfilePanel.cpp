#include "views/panels/ProfilePanel.h"

#include <fmt/core.h>

#include <QCheckBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>

#include "core/base/Strings.h"
#include "core/ir/SymParser.h"
#include "core/ops/FlexGemm.h"
#include "core/text/ReadablePrinter.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/panels/TimingBars.h"

namespace fxlens {
namespace {

constexpr const char* kWorkerSetting = "gpu/worker";

QLabel* plainLabel(const char* name) {
    auto* label = new QLabel;
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setMinimumWidth(1);  // a long word from a file must not widen the dock
    return label;
}

std::string statusOf(const ProfileState& state) {
    if (state.running) return state.stage + "…";
    if (state.report)
        return fmt::format("{} on {}\nFused is {:.2f} times as fast as unfused.",
                           state.report->problem, state.report->device,
                           state.report->unfused.median / state.report->fused.median);
    if (!state.failure) return {};
    if (state.failure->kind != gpu::Failure::Kind::NoGpu)
        return "Not profiled: " + state.failure->message + ".";
    return "No GPU to time it on: " + state.failure->message +
           ".\nThe generated CUDA is below. To use another machine's GPU, set Worker.";
}

std::string detailsOf(const gpu::Report& report) {
    std::string text = fmt::format(
        "{:.0f} TFLOP/s; relative error {:.1e} against float32\n{}; {} math\n"
        "{} registers, {} bytes spilled; compiled in {:.0f} ms",
        report.tflops, report.relativeError, report.config, report.math, report.registers,
        report.spillBytes, report.compileMs);
    if (!report.trials.empty()) text += "\n\nTried:";
    for (const gpu::Trial& trial : report.trials)
        text += fmt::format(
            "\n{}: {}", trial.config,
            trial.rejected.empty() ? fmt::format("{:.1f} µs", trial.microseconds) : trial.rejected);
    return text;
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
      bars_(new TimingBars),
      details_(plainLabel("profileDetails")),
      cuda_(new QPlainTextEdit) {
    QFont bold = font();
    bold.setBold(true);
    title_->setFont(bold);
    tune_->setToolTip("Time several tile shapes and take the fastest");
    worker_->setObjectName("profileWorker");
    worker_->setPlaceholderText("This machine; or: ssh HOST ./fxlens-gpu");
    worker_->setToolTip("A command that starts fxlens-gpu: through ssh, srun or docker exec -i");
    sizes_->setObjectName("profileSizes");
    activity_->setRange(0, 0);
    activity_->setFixedHeight(6);
    cuda_->setObjectName("profileCuda");
    cuda_->setReadOnly(true);
    cuda_->setFont(monospaceFont(11));
    cuda_->setLineWrapMode(QPlainTextEdit::NoWrap);
    cuda_->setPlaceholderText("The generated CUDA appears here.");

    auto* header = new QHBoxLayout;
    header->addWidget(title_, 1);
    header->addWidget(tune_);
    header->addWidget(button_);
    form_->addRow("Worker", worker_);
    form_->addRow("Sizes", sizes_);
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(header);
    layout->addLayout(form_);
    for (QWidget* widget : std::initializer_list<QWidget*>{activity_, status_, bars_, details_})
        layout->addWidget(widget);
    layout->addWidget(cuda_, 1);

    connect(button_, &QPushButton::clicked, this,
            [this] { jobs_.isBusy() ? cancel() : profile(); });
    connect(sizes_, &QLineEdit::returnPressed, this, &ProfilePanel::profile);
    connect(&jobs_, &BackgroundJobs::busyChanged, this, &ProfilePanel::refresh);
    document.watch(this,
                   {Document::Event::Subgraph, Document::Event::State, Document::Event::Selection},
                   [this] { refresh(); });
    refresh();
}

void ProfilePanel::profile() {
    const NodeId node = document_.isEmpty() ? NodeId::None : document_.profileTarget();
    if (node == NodeId::None || jobs_.isBusy()) return;
    const auto state = std::make_shared<ProfileState>();
    document_.shown().profiles[node] = state;
    try {
        startRun(node, state);
    } catch (const std::invalid_argument& error) {
        state->hear(gpu::Failure{gpu::Failure::Kind::BadInput, error.what()});
    }
    refresh();
}

void ProfilePanel::startRun(NodeId node, const std::shared_ptr<ProfileState>& state) {
    Command worker = splitCommand(worker_->text().toStdString());
    if (worker.empty()) worker = localWorker_;
    const gpu::Request wish{
        .node = document_.graph().pathOf(node),
        .sizes = sizes_->isHidden() ? Bindings() : parseBindings(sizes_->text().toStdString()),
        .tune = tune_->isChecked()};
    QSettings().setValue(kWorkerSetting, worker_->text());
    state->hear(gpu::Stage{"Starting the worker"});
    jobs_.start(
        [this, worker, wish, state, graph = document_.graph()](const std::stop_token& stop) {
            gpu::Request request = wish;
            request.graph = printReadable(graph);
            const auto forward = [&](const gpu::Event& event) {
                jobs_.post([this, state, event] {
                    state->hear(event);
                    refresh();
                });
            };
            runProfile(worker, request, forward, stop);
        });
}

void ProfilePanel::refresh() {
    const NodeId node = document_.isEmpty() ? NodeId::None : document_.profileTarget();
    button_->setText(jobs_.isBusy() ? "Cancel" : "Profile");
    button_->setEnabled(jobs_.isBusy() || node != NodeId::None);
    activity_->setVisible(jobs_.isBusy());
    if (node == NodeId::None) {
        const bool any = !document_.isEmpty() && !flexGemmNodes(document_.graph()).empty();
        title_->setText(any ? "Select a flex_gemm node" : "This graph has no flex_gemm node");
        form_->setRowVisible(sizes_, false);
        return showState({});
    }
    title_->setText(toQt(document_.graph().pathOf(node)));
    const auto symbols = freeSymbolsOf(document_.graph(), node);
    form_->setRowVisible(sizes_, !symbols.empty());
    const QString example =
        toQt(joined(symbols, ", ", [](const std::string& symbol) { return symbol + "=1024"; }));
    if (sizes_->placeholderText() != example) sizes_->setText(example);
    sizes_->setPlaceholderText(example);

    const auto& profiles = document_.shown().profiles;
    const auto known = profiles.find(node);
    showState(known == profiles.end() ? ProfileState() : *known->second);
}

void ProfilePanel::showState(const ProfileState& state) {
    status_->setText(toQt(statusOf(state)));
    bars_->setVisible(state.report.has_value());
    details_->setVisible(state.report.has_value());
    if (state.report) {
        bars_->setReport(*state.report);
        details_->setText(toQt(detailsOf(*state.report)));
    }
    if (const QString source = toQt(state.cuda); source != cuda_->toPlainText())
        cuda_->setPlainText(source);
}

}  // namespace fxlens
