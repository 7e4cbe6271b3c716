from .baselines import nearest_neighbour_accuracy as nearest_neighbour_accuracy
from .data_checks import check_data as check_data
from .leaks import copies as copies
from .leaks import refuse_copies as refuse_copies
from .masks import masks_for as masks_for
