from hidimstat_ale._plot import plot_curve, plot_observed

__all__ = ["plot_curve", "plot_observed"]
