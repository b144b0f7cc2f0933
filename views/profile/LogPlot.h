#pragma once

#include <QWidget>

namespace fxlens {

/// Lines and points on two logarithmic axes. Each series has a marker of its own besides its
/// colour.
class LogPlot : public QWidget {
    Q_OBJECT

public:
    struct Series {
        QString label;
        QList<QPointF> points;  ///< Those that are not positive are left out.
        bool marked = true;
    };

    LogPlot(QString xTitle, QString yTitle);
    void setSeries(QList<Series> series);
    const QList<Series>& series() const { return series_; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString xTitle_, yTitle_;
    QList<Series> series_;
};

}  // namespace fxlens
