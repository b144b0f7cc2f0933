#include "views/chrome/StartPage.h"

#include <QCommandLinkButton>
#include <QGridLayout>
#include <QLabel>
#include <QPainter>

#include "views/common/Text.h"
#include "views/common/Theme.h"

namespace fxlens {
namespace {

constexpr int kButtonWidth = 350;
constexpr const char* kLogo = ":/icons/fxlens.svg";
constexpr const char* kOpenIcon = ":/icons/open.svg";

/// Draws the vector at the screen's own resolution, where a label would scale a bitmap.
class Logo : public QWidget {
protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        QIcon(kLogo).paint(&painter, rect());
    }
};

QLayout* title() {
    auto* logo = new Logo;
    logo->setFixedSize(44, 44);
    auto* row = new QHBoxLayout;
    row->addWidget(logo);
    row->addWidget(new QLabel("<h1>fxlens</h1>"));
    return row;
}

}  // namespace

const std::vector<StartPage::Sample>& StartPage::samples() {
    static const std::vector<Sample> all{
        {"block_forward.txt", "Transformer block",
         "Press F10 to step through its pointless views."},
        {"fusion_run.fxlens", "A recorded compilation",
         "A custom rule fires twice, and just misses twice."},
        {"block_joint.txt", "The same block, training", "Forward and backward in one joint graph."},
        {"mixer_export.txt", "Exported convolutions",
         "Symbolic sizes, and transposes that cancel."},
        {"router_dynamo.txt", "Dynamo graph with branches",
         "Double-click cond to enter a subgraph."},
        {"mlp_flex_gemm.txt", "Fused MLP", "Select a flex_gemm node and press Profile."},
    };
    return all;
}

StartPage::StartPage() : recent_(new QGridLayout) {
    auto* content = new QWidget;
    auto* column = new QVBoxLayout(content);
    column->setSpacing(8);
    column->addLayout(title());
    column->addWidget(
        new QLabel("Open, drop or paste what PyTorch prints, logs or saves for a graph, such as:"));
    auto* hints = new QLabel(
        "gm.print_readable(include_stride=True, include_device=True)\n"
        "TORCH_LOGS=graph_code,aot_graphs,post_grad_graphs python train.py 2> run.log");
    hints->setFont(monospaceFont());
    hints->setTextInteractionFlags(Qt::TextSelectableByMouse);
    column->addWidget(hints);
    column->addSpacing(8);

    auto* grid = new QGridLayout;
    const auto addButton = [&](const QString& text, const QString& description, const char* icon,
                               auto action) {
        auto* button = new QCommandLinkButton(text, description);
        button->setFixedSize(kButtonWidth, 54);
        button->setIcon(QIcon(icon));
        grid->addWidget(button, grid->count() / 2, grid->count() % 2);
        connect(button, &QAbstractButton::clicked, this, action);
        return button;
    };
    const auto running = [this](const char* name) {
        return [this, name] { emit commandRequested(name); };
    };
    addButton("Open a file…", "A dump, a log, a trace, .pt2 or DOT. Ctrl+O", kOpenIcon,
              running("open"));
    addButton("Open a folder…", "Such as torch_compile_debug. Ctrl+Shift+O", kOpenIcon,
              running("open-folder"));
    addButton("Paste a graph", "From a terminal or a bug report. Ctrl+V", kOpenIcon,
              running("paste"));
    addButton("Record a run…", "Your script, unchanged. Ctrl+Shift+R", ":/icons/record.svg",
              running("record"));
    addButton("Learn graph rewriting", "Short lessons, with exercises. Shift+F1",
              ":/icons/learn.svg", running("lessons"));
    addButton("Open a teacher's lessons…", "A folder of Markdown, graphs and rules.",
              ":/icons/learn.svg", running("open-lessons"));
    for (const Sample& sample : samples())
        addButton(sample.title, sample.description, kLogo, [this, &sample] {
            emit sampleRequested(sample.file);
        })->setObjectName(sample.file);
    column->addLayout(grid);
    recent_->setVerticalSpacing(2);
    column->addLayout(recent_);
    auto* page = new QGridLayout(this);
    page->addWidget(content, 0, 0, Qt::AlignCenter);
}

void StartPage::setRecentFiles(const QStringList& paths) {
    while (const QLayoutItem* item = recent_->takeAt(0)) {
        item->widget()->hide();
        item->widget()->deleteLater();  // it may be the button that is being clicked
        delete item;
    }
    if (paths.isEmpty()) return;
    recent_->addWidget(new QLabel("<b>Recent</b>"), 0, 0);
    int cell = 0;
    for (const QString& path : paths.mid(0, 6)) {
        auto* button = new QPushButton(
            fontMetrics().elidedText(path, Qt::ElideLeft, kButtonWidth - 20).replace("&", "&&"));
        button->setObjectName(path);
        button->setToolTip(plainTip(path));
        button->setFlat(true);
        button->setFixedWidth(kButtonWidth);
        button->setStyleSheet("text-align: left; padding: 4px");
        connect(button, &QAbstractButton::clicked, this,
                [this, path] { emit pathRequested(path); });
        recent_->addWidget(button, 1 + cell / 2, cell % 2);
        ++cell;
    }
}

}  // namespace fxlens
