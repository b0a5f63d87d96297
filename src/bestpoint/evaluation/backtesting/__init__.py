"""Which point of a probabilistic forecast has done best on real outcomes."""

from bestpoint.evaluation.backtesting.replay import backtest
from bestpoint.evaluation.backtesting.result import Backtest

__all__ = ["Backtest", "backtest"]
