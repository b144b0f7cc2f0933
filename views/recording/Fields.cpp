#include "views/recording/Fields.h"

#include <QAction>
#include <QSettings>

#include "core/recording/PythonPackage.h"
#include "views/common/Text.h"

namespace fxlens {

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
