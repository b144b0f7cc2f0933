#include "views/panels/StartPage.h"

#include <QCommandLinkButton>
#include <QGridLayout>
#include <QLabel>

#include "views/common/Theme.h"

namespace fxlens {

const std::vector<StartPage::Sample>& StartPage::samples() {
    static const std::vector<Sample> all{
        {"block_forward.txt", "Transformer block",
         "Press F10 to step through its pointless views."},
        {"block_joint.txt", "The same block, training", "Forward and backward in one joint graph."},
        {"mixer_export.txt", "Exported convolutions",
         "Symbolic sizes, and transposes that cancel."},
        {"router_dynamo.txt", "Dynamo graph with branches",
         "Double-click cond to enter a subgraph."},
        {"mlp_flex_gemm.txt", "Fused MLP", "Select a flex_gemm node and press Profile."},
    };
    return all;
}

StartPage::StartPage() {
    auto* grid = new QGridLayout;
    grid->setSpacing(10);
    int row = 0;
    const auto addLine = [&](const QString& text) {
        auto* label = new QLabel(text);
        grid->addWidget(label, row++, 0, 1, 2);
        return label;
    };
    addLine("<h1><img src=':/icons/fxlens.svg' width='30' height='30'> fxlens</h1>");
    addLine("Open, drop or paste (Ctrl+V) what PyTorch prints for a graph:");
    QLabel* hint = addLine("gm.print_readable(include_stride=True, include_device=True)");
    hint->setFont(monospaceFont());
    hint->setTextInteractionFlags(Qt::TextSelectableByMouse);
    grid->setRowMinimumHeight(row++, 12);

    int cell = 0;
    const auto addButton = [&](const QString& title, const QString& description) {
        auto* button = new QCommandLinkButton(title, description);
        button->setFixedSize(340, 72);
        grid->addWidget(button, row + cell / 2, cell % 2);
        ++cell;
        return button;
    };
    QCommandLinkButton* open = addButton("Open a file…", "A dump, a log or a bug report. Ctrl+O");
    open->setIcon(QIcon(":/icons/open.svg"));
    connect(open, &QAbstractButton::clicked, this, &StartPage::openRequested);
    for (const Sample& sample : samples()) {
        QCommandLinkButton* button = addButton(sample.title, sample.description);
        button->setObjectName(sample.file);
        button->setIcon(QIcon(":/icons/fxlens.svg"));
        connect(button, &QAbstractButton::clicked, this,
                [this, &sample] { emit sampleRequested(sample.file); });
    }
    auto* page = new QGridLayout(this);
    page->addLayout(grid, 0, 0, Qt::AlignCenter);
}

}  // namespace fxlens
