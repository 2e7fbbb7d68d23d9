"""The public names, listed once. `__init__.py` imports each when it is first used."""

from . import microrts_ai as microrts_ai
from . import microrts_maps as microrts_maps
from . import petting_zoo_api as petting_zoo_api
from .microrts_py import MicroRTSGridModeSharedMemVecEnv as MicroRTSGridModeSharedMemVecEnv
from .microrts_py import MicroRTSGridModeVecEnv as MicroRTSGridModeVecEnv
from .microrts_py_bots import MicroRTSBotVecEnv as MicroRTSBotVecEnv
from .moba import MobaEnv as MobaEnv
from .moba import MobaVectorEnv as MobaVectorEnv
from .parallel import MicroRTSParallelEnv as MicroRTSParallelEnv
from .parallel import MobaParallelEnv as MobaParallelEnv
from .rts import MicroRTSEnv as MicroRTSEnv
from .rts import MicroRTSVectorEnv as MicroRTSVectorEnv
