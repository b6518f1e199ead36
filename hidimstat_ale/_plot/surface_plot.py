from hidimstat_ale._plot import plot_surface

__all__ = ["plot_surface"]
