from .metrics import mean_interval as mean_interval
from .metrics import score as score
from .metrics import wilson_interval as wilson_interval
from .rejection import answer as answer
from .scoring import fuse_views as fuse_views
from .scoring import score_models as score_models
