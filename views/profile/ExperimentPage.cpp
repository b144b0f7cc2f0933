#include "views/profile/ExperimentPage.h"

#include <QCheckBox>
#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QShortcut>
#include <QSpinBox>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr std::array kSizes{&Experiment::batch, &Experiment::m, &Experiment::n, &Experiment::k};

}  // namespace

ExperimentPage::ExperimentPage()
    : dtype_(new QComboBox),
      fastMath_(new QCheckBox("Fast math")),
      editor_(new QPlainTextEdit),
      reset_(new QPushButton("Reset")) {
    auto* grid = new QGridLayout(this);
    for (int i = 0; i < 4; ++i) {
        const QString name(QChar("BMNK"[i]));
        auto* box = sizes_.at(i) = new QSpinBox;
        box->setObjectName("size" + name);
        box->setRange(1, 1 << 30);
        box->setButtonSymbols(QSpinBox::NoButtons);
        box->setMinimumWidth(40);
        box->setPrefix(name + " = ");
        grid->addWidget(box, 0, i);
        connect(box, &QSpinBox::valueChanged, this, &ExperimentPage::edited);
    }
    for (const DType dtype : {DType::BFloat16, DType::Float16, DType::Float32})
        dtype_->addItem(toQt(infoOf(dtype).name));
    editor_->setObjectName("profileEpilogue");
    editor_->setFont(monospaceFont(12));
    editor_->setPlaceholderText("lambda acc, bias=torch.randn(N, dtype=dtype): F.gelu(acc + bias)");
    auto* hint = new QLabel(
        "A lambda or a def. Give each further tensor as a default, such as "
        "bias=torch.randn(N, dtype=dtype). Ctrl+Return profiles it; the graph "
        "stays as it is.");
    hint->setWordWrap(true);
    hint->setForegroundRole(QPalette::PlaceholderText);
    grid->addWidget(dtype_, 1, 0);
    grid->addWidget(fastMath_, 1, 1, 1, 2);
    grid->addWidget(reset_, 1, 3);
    grid->addWidget(editor_, 2, 0, 1, 4);
    grid->addWidget(hint, 3, 0, 1, 4);

    connect(dtype_, &QComboBox::currentIndexChanged, this, &ExperimentPage::edited);
    connect(fastMath_, &QCheckBox::toggled, this, &ExperimentPage::edited);
    connect(editor_, &QPlainTextEdit::textChanged, this, &ExperimentPage::edited);
    connect(this, &ExperimentPage::edited, reset_, [this] { reset_->setEnabled(isEdited()); });
    connect(reset_, &QPushButton::clicked, this, &ExperimentPage::showOriginal);
    auto* run = new QShortcut(Qt::CTRL | Qt::Key_Return, this, this, &ExperimentPage::runRequested);
    run->setContext(Qt::WidgetWithChildrenShortcut);
    showOriginal();
}

void ExperimentPage::setOriginal(const std::optional<Experiment>& original,
                                 const Experiment& timed) {
    // Selecting something that is no GEMM must not cost the user what they typed.
    setEnabled(original.has_value());
    if (!original || original == original_) return;
    original_ = original;
    fill(timed);
}

std::optional<Experiment> ExperimentPage::experiment() const {
    std::optional<Experiment> now = original_;
    if (!now) return now;
    for (std::size_t i = 0; i < kSizes.size(); ++i) (*now).*kSizes.at(i) = sizes_.at(i)->value();
    now->dtype = dtypeNamed(dtype_->currentText().toStdString()).value_or(now->dtype);
    now->fastMath = fastMath_->isChecked();
    now->epilogue = editor_->toPlainText().toStdString();
    return now;
}

void ExperimentPage::fill(const Experiment& shown) {
    for (std::size_t i = 0; i < kSizes.size(); ++i)
        sizes_.at(i)->setValue(static_cast<int>(shown.*kSizes.at(i)));
    sizes_[0]->setEnabled(shown.batched);
    dtype_->setCurrentText(toQt(infoOf(shown.dtype).name));
    fastMath_->setChecked(shown.fastMath);
    // Through the cursor, so that Undo brings an edited epilogue back.
    editor_->selectAll();
    editor_->insertPlainText(toQt(shown.epilogue));
    editor_->moveCursor(QTextCursor::Start);
    emit edited();
}

}  // namespace fxlens
