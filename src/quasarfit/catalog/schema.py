from quasarfit.schema import Column as Column
from quasarfit.schema import columns as columns
