// The error that its opacity tables give a spectrum, as a function of the parameters.
#pragma once

#include <memory>
#include <vector>

#include "limbwood/model_error.hpp"
#include "limbwood/spectrum_model.hpp"

namespace limbwood {

// What is known of the accuracy of one gas's table.
struct TableAccuracy {
  // Errors of ln σ, at these wavelengths (µm) and temperatures (K).
  struct Region {
    double shortest, longest, coolest, hottest;
    double mean;  // common to all of the gas's bands
    double rms;   // about that, in bins of R = 60
  };
  std::vector<Region> regions;  // later ones override earlier ones; elsewhere there is no error

  // Whether its values are samples, which hit or miss lines. That scatter is measured.
  bool sampled = false;

  // If each run of samples takes in a whole distribution, the run's width in ln λ.
  double strata_width = 0;

  // Bands (µm) whose strength is in doubt as a whole, each by its own error of ln σ.
  struct Band {
    double shortest, longest, error;
  };
  std::vector<Band> bands = {};

  // Errors of shape, which a fit would take for a change of temperature: the fractional errors of
  // each cell's ln σ below the strongest's, and of the temperature that the table stands for.
  double contrast_error = 0, temperature_error = 0;
};

class TableError : public ModelError {
 public:
  // `tables` follow those that `model` was made with. This reads all their values once.
  TableError(const SpectrumModel& model, const std::vector<TableAccuracy>& tables);

  // The error of a binned or restricted form of that model.
  TableError of(const SpectrumModel& model) const;

  const std::vector<double>& positions() const override;
  const std::vector<double>& sharing() const override;
  std::size_t parameter_count() const override { return model_.parameter_count(); }
  bool thread_safe() const override { return model_.thread_safe(); }
  void fill(const double* parameters, Terms& out) const override;

  std::size_t table_count() const;

  // sigmas_out[table_count()][points]: the standard deviation that each table alone gives each
  // point.
  void by_table(const double* parameters, double* sigmas_out) const;

 private:
  class Cells;
  struct Points;

  const Points& points() const;
  void fill(const double* parameters, int only_table, Terms& out) const;

  SpectrumModel model_;
  std::shared_ptr<const Cells> cells_;
  std::shared_ptr<const Points> points_;
};

}  // namespace limbwood
