"""Score predictions, wherever they are held."""

from bestpoint.metrics.scores import Score
from bestpoint.scoring.scales import naive_scales
from bestpoint.scoring.scores import score, score_by
from bestpoint.scoring.versions import value_added

__all__ = ["Score", "naive_scales", "score", "score_by", "value_added"]
