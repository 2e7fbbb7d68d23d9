"""The public names, listed once. `__init__.py` imports each when it is first used."""

from . import microrts_ai as microrts_ai
from .microrts_py import MicroRTSGridModeVecEnv as MicroRTSGridModeVecEnv
from .moba import MobaEnv as MobaEnv
from .moba import MobaVectorEnv as MobaVectorEnv
from .parallel import MicroRTSParallelEnv as MicroRTSParallelEnv
from .parallel import MobaParallelEnv as MobaParallelEnv
from .rts import MicroRTSEnv as MicroRTSEnv
from .rts import MicroRTSVectorEnv as MicroRTSVectorEnv
