#include "views/verify/VerifierPanel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QTableView>
#include <QTextBrowser>
#include <QToolButton>
#include <algorithm>
#include <utility>

#include "core/ir/print/Annotation.h"
#include "core/verify/Counterexample.h"
#include "views/common/Text.h"
#include "views/common/Theme.h"
#include "views/verify/RunHtml.h"
#include "views/verify/VerdictWords.h"

namespace fxlens {
namespace {

/// The rows of the list of tensors; the inputs follow.
enum Row : std::uint8_t { Before, After, FirstInput };

QString codeHtml(const QString& title, const eval::Program& program) {
    return "<p style='margin-bottom:0'><b>" + title +
           "</b></p><pre style='margin-top:0; white-space:pre-wrap'>" +
           escaped(codeOf(program)).trimmed().remove("torch.ops.") + "</pre>";
}

}  // namespace

VerifierPanel::VerifierPanel(LiveDocument& document, VerdictController& controller,
                             const QList<QAction*>& actions)
    : document_(document),
      controller_(controller),
      text_(new QTextBrowser),
      heatMap_(new HeatMap),
      tensors_(new QComboBox),
      element_(new QLabel),
      table_(new QTableView),
      model_(new ElementModel(this)) {
    auto* verdict = new QWidget;
    auto* column = new QVBoxLayout(verdict);
    auto* buttons = new QHBoxLayout;
    column->setContentsMargins(0, 2, 0, 0);
    column->setSpacing(2);
    column->addLayout(buttons);
    column->addWidget(text_);
    for (QAction* action : actions) {
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        button->setToolButtonStyle(Qt::ToolButtonTextOnly);
        buttons->addWidget(button);
    }
    buttons->addStretch();
    text_->setFrameShape(QFrame::NoFrame);
    text_->setAccessibleName("Verdict");
    text_->setOpenLinks(false);
    connect(text_, &QTextBrowser::anchorClicked, this, &VerifierPanel::kernelWanted);
    addWidget(verdict);
    addWidget(evidence_ = makeEvidence());
    setChildrenCollapsible(false);
    setSizes({1000, 1200});

    document.watch(this, {Document::Event::State}, [this] { refreshText(); });
    connect(&controller, &VerdictController::verdictsChanged, this, &VerifierPanel::refreshText);
    connect(&controller, &VerdictController::rested, this, &VerifierPanel::refreshText);
    connect(&controller, &VerdictController::counterexampleChanged, this,
            &VerifierPanel::showCounterexample);
    showCounterexample();
}

QWidget* VerifierPanel::makeEvidence() {
    auto* evidence = new QWidget;
    auto* grid = new QGridLayout(evidence);
    grid->setContentsMargins(2, 2, 0, 0);
    grid->setSpacing(3);
    grid->addWidget(tensors_, 0, 0);
    grid->addWidget(element_, 0, 1);
    grid->addWidget(heatMap_, 1, 0);
    grid->addWidget(table_, 1, 1);
    grid->setColumnStretch(0, 1);
    grid->setColumnStretch(1, 2);
    tensors_->setAccessibleName("Tensor in the table");
    tensors_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    element_->setObjectName("chosenElement");
    element_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    table_->setModel(model_);
    table_->setAccessibleName("Elements");
    table_->setSelectionMode(QAbstractItemView::SingleSelection);
    table_->setTabKeyNavigation(false);
    table_->horizontalHeader()->setDefaultSectionSize(
        fontMetrics().horizontalAdvance("-0.00012345__"));
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 4);

    connect(tensors_, &QComboBox::currentIndexChanged, this, &VerifierPanel::showTensor);
    connect(heatMap_, &HeatMap::chosen, this, [this](std::size_t element) {
        if (tensors_->currentIndex() >= FirstInput) tensors_->setCurrentIndex(After);
        table_->setCurrentIndex(model_->indexOf(element));
    });
    connect(table_->selectionModel(), &QItemSelectionModel::currentChanged, this,
            [this](const QModelIndex& index) {
                if (index.isValid() && tensors_->currentIndex() < FirstInput)
                    choose(model_->elementAt(index));
            });
    return evidence;
}

QString VerifierPanel::stepHtml() const {
    const History& history = document_.history();
    if (!history.canUndo())
        return history.size() > 1 ? "<p>Choose a step in the timeline to see its verdict.</p>"
                                  : "<p>Each step that you take is verified here.</p>";
    const QString title = escaped(titleOf(history, history.current()));
    const Verdict* verdict = controller_.verdictOf(history.current());
    if (!verdict) return "<p>" + title + " has not been verified yet.</p>";
    const Theme theme = Theme::of(palette());
    return QString("<p><b style='color:%1'>%2</b> %3 &nbsp; %4<br>%5</p>")
        .arg(colorOf(*verdict, theme).name(), verdictWords(*verdict),
             evidenceWords(*verdict, Wording::Full), title, escaped(verdict->message));
}

void VerifierPanel::refreshText() {
    QString html;
    if (!document_.isEmpty()) {
        const Theme theme = Theme::of(palette());
        const std::vector<const RecordedCheck*> faults = faultsHere(document_.shown());
        for (const RecordedCheck* check : faults) html += faultHtml(document_, *check, theme);
        const Verdict* verdict = controller_.verdictOf(document_.history().current());
        const QString path = pathHtml(document_, theme);
        // Beside a fault of the run, the step's verdict matters only if it adds another.
        if (faults.empty() ? document_.history().canUndo() || path.isEmpty()
                           : verdict && verdict->fails(true) &&
                                 verdict->evidence == Verdict::Evidence::Reference)
            html += stepHtml();
        if (const auto& counterexample = controller_.counterexample()) {
            if (!faults.empty())
                html += "<p>The reference evaluator shows it too, on inputs of its own:</p>";
            html += codeHtml("Before", counterexample->before) +
                    codeHtml("After", counterexample->after);
        }
        html += path;
        if (document_.history().size() > 1)
            html += "<p>Verified so far: " + escaped(controller_.tally()) + "</p>";
    }
    if (std::exchange(html_, html) != html) text_->setHtml(html);
}

void VerifierPanel::showCounterexample() {
    refreshText();
    const auto& counterexample = controller_.counterexample();
    evidence_->setVisible(counterexample != nullptr);
    tensors_->clear();
    if (!counterexample) return;
    expected_ = counterexample->expected.read();
    actual_ = counterexample->actual.read();
    difference_ = differenceOf(*counterexample);
    heatMap_->setDifference(difference_.value_or(eval::Array({0}, 0)));
    chosen_ = difference_ ? static_cast<std::size_t>(std::ranges::max_element(difference_->values) -
                                                     difference_->values.begin())
                          : 0;
    const auto label = [](const std::string& name, const eval::Tensor& tensor) {
        return toQt(name + ": " + summaryOf(tensor.meta()));
    };
    QStringList labels{label("Result before", counterexample->expected),
                       label("Result after", counterexample->actual)};
    for (std::size_t i = 0; i < counterexample->inputs.size(); ++i)
        labels << label("Input " + counterexample->inputName(i),
                        *counterexample->inputs[i].tensor());
    tensors_->addItems(labels);
    tensors_->setCurrentIndex(After);
}

void VerifierPanel::showTensor() {
    const int row = tensors_->currentIndex();
    if (row < 0) return model_->show({{0}, 0}, {});
    eval::Array values =
        row == Before  ? expected_
        : row == After ? actual_
                       : controller_.counterexample()->inputs[row - FirstInput].tensor()->read();
    // An input of the result's shape mostly lines up with it.
    const bool aligned = values.shape == expected_.shape;
    model_->show(std::move(values), difference_);
    if (aligned) table_->setCurrentIndex(model_->indexOf(chosen_));
    choose(chosen_);
}

void VerifierPanel::choose(std::size_t element) {
    if (!difference_) return element_->setText("The shapes differ.");
    if (element >= difference_->size()) return element_->clear();
    chosen_ = element;
    heatMap_->mark(element);
    element_->setText(QString("At %1: %2 before, %3 after")
                          .arg(indexText(expected_.shape, element),
                               QString::number(expected_[element], 'g', 7),
                               QString::number(actual_[element], 'g', 7)));
}

}  // namespace fxlens
