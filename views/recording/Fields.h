#pragma once

#include <QCheckBox>
#include <QLineEdit>
#include <functional>

namespace fxlens {

/// A line of text that the next session remembers, under `setting`, which is also its object name.
QLineEdit* rememberedField(const QString& setting, const QString& placeholder);

/// The same for a box.
QCheckBox* rememberedBox(const QString& setting, const QString& text, bool atFirst);

/// The path in a field, without blanks around it and with a leading `~` spelt out.
QString pathIn(const QLineEdit& field);

/// Adds a button at the field's end. An empty answer of `ask` leaves the text.
void addBrowseButton(QLineEdit& field, std::function<QString()> ask);

}  // namespace fxlens
