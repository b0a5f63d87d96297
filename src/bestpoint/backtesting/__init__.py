"""Which point of a probabilistic forecast has done best on real outcomes."""

from bestpoint.backtesting.result import Backtest
from bestpoint.backtesting.walk import backtest

__all__ = ["Backtest", "backtest"]
