#pragma once

#include <QCheckBox>
#include <QDialog>
#include <QLineEdit>
#include <functional>

class QFormLayout;
class QProgressBar;
class QPushButton;

namespace fxlens {

struct RecordRequest;

/// Which command of the user's to run, and where.
struct CommandFields {
    QLineEdit* command;
    QLineEdit* folder;
    QLineEdit* launcher;

    /// A new form that starts with these rows.
    QFormLayout* form() const;
    /// Throws std::invalid_argument.
    RecordRequest request() const;
    void setEnabled(bool enabled) const;
};

/// Fills a dialog that runs a command, and adds its Close button.
void layOutRun(QDialog& dialog, QFormLayout* form, QWidget* log, QProgressBar* progress,
               const QList<QPushButton*>& buttons);

/// A line of text that the next session remembers, under `setting`, which is also its object name.
QLineEdit* rememberedField(const QString& setting, const QString& placeholder);

/// The same for a box.
QCheckBox* rememberedBox(const QString& setting, const QString& text, bool atFirst);

/// The path in a field, without blanks around it and with a leading `~` spelt out.
QString pathIn(const QLineEdit& field);

/// Adds a button at the field's end. An empty answer of `ask` leaves the text.
void addBrowseButton(QLineEdit& field, std::function<QString()> ask);

}  // namespace fxlens
