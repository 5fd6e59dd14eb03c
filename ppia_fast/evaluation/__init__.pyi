from .metrics import Estimate as Estimate
from .metrics import Scores as Scores
from .metrics import redundancy as redundancy
from .metrics import score as score
from .stability import measure_stability as measure_stability
from .tuning import Tuning as Tuning
from .tuning import tune as tune
