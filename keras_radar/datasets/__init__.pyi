from .containers import UNKNOWN as UNKNOWN
from .containers import Dataset as Dataset
from .containers import Split as Split
from .containers import sample_kind as sample_kind
from .custom.inputs import read_inputs as read_inputs
from .registry import DATASETS as DATASETS
from .registry import load as load
from .splitting import hold_out as hold_out
