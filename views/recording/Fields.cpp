#include "views/recording/Fields.h"

#include <QAction>
#include <QDir>
#include <QFormLayout>
#include <QProgressBar>
#include <QPushButton>
#include <QSettings>

#include "core/recording/PythonPackage.h"
#include "core/recording/PythonServer.h"
#include "views/common/Text.h"

namespace fxlens {

QFormLayout* CommandFields::form() const {
    auto* form = new QFormLayout;
    form->addRow("&Command", command);
    form->addRow("&Folder", folder);
    form->addRow("&Launcher", launcher);
    return form;
}

RecordRequest CommandFields::request() const {
    RecordRequest request{splitCommand(launcher->text().toStdString()),
                          splitCommand(command->text().toStdString()),
                          folder->text().trimmed().toStdString()};
    if (request.command.empty()) throw std::invalid_argument("there is no command");
    if (request.launcher.empty() && !QDir(pathIn(*folder)).exists())
        throw std::invalid_argument("the folder does not exist");
    return request;
}

void CommandFields::setEnabled(bool enabled) const {
    for (QLineEdit* field : {command, folder, launcher}) field->setEnabled(enabled);
}

void layOutRun(QDialog& dialog, QFormLayout* form, QWidget* log, QProgressBar* progress,
               const QList<QPushButton*>& buttons) {
    progress->setRange(0, 0);
    progress->setTextVisible(false);
    auto* close = new QPushButton("Close");
    QObject::connect(close, &QPushButton::clicked, &dialog, &QDialog::reject);
    auto* row = new QHBoxLayout;
    row->addWidget(progress, 1);
    row->addStretch();
    for (QPushButton* button : buttons) row->addWidget(button);
    row->addWidget(close);
    auto* layout = new QVBoxLayout(&dialog);
    layout->addLayout(form);
    layout->addWidget(log, 1);
    layout->addLayout(row);
}

QLineEdit* rememberedField(const QString& setting, const QString& placeholder) {
    auto* field = new QLineEdit(QSettings().value(setting).toString());
    field->setObjectName(setting);
    field->setPlaceholderText(placeholder);
    QObject::connect(field, &QLineEdit::textChanged,
                     [setting](const QString& text) { QSettings().setValue(setting, text); });
    return field;
}

QCheckBox* rememberedBox(const QString& setting, const QString& text, bool atFirst) {
    auto* box = new QCheckBox(text);
    box->setObjectName(setting);
    box->setChecked(QSettings().value(setting, atFirst).toBool());
    QObject::connect(box, &QCheckBox::toggled,
                     [setting](bool on) { QSettings().setValue(setting, on); });
    return box;
}

QString pathIn(const QLineEdit& field) {
    return toQt(withHome(field.text().trimmed().toStdString()));
}

void addBrowseButton(QLineEdit& field, std::function<QString()> ask) {
    QAction* browse = field.addAction(QIcon(":/icons/open.svg"), QLineEdit::TrailingPosition);
    browse->setToolTip("Browse…");
    QObject::connect(browse, &QAction::triggered, &field, [&field, question = std::move(ask)] {
        if (const QString answer = question(); !answer.isEmpty()) field.setText(answer);
    });
}

}  // namespace fxlens
