"""The figures of Ontañón (2016), "Experiments on Learning Action Probability Models…".

A teacher is a bot's name, and for a search its playouts.
"""

BUDGETS = (500, 1000, 2000, 5000, 10000)
FEATURE_SETS = ("fs1", "fs2", "fs3")
SHARES = (0.1, 0.25, 0.5, 1.0)
MASSES = (0.99, 0.9, 0.5)

Teacher = tuple[str, int | None]
WORKER_RUSH: Teacher = ("worker-rush", None)

# The log-likelihood, the bot's own score, and its model's score.
TABLE_1: dict[Teacher, tuple[float | None, float, float | None]] = {
    ("random", None): (None, 0.077, None),
    ("random-biased", None): (None, 0.197, None),
    WORKER_RUSH: (-0.892, 0.764, 0.518),
    ("light-rush", None): (-0.441, 0.602, 0.211),
    ("heavy-rush", None): (-0.345, 0.440, 0.161),
    ("ranged-rush", None): (-0.318, 0.446, 0.139),
    ("lsi", 500): (-1.229, 0.788, 0.187),
    ("lsi", 1000): (-1.211, 0.839, 0.218),
    ("lsi", 2000): (-1.193, 0.886, 0.213),
    ("lsi", 5000): (-1.175, 0.921, 0.247),
    ("lsi", 10000): (-1.146, 0.921, 0.284),
    ("naive-mcts", 500): (-1.206, 0.837, 0.197),
    ("naive-mcts", 1000): (-1.193, 0.879, 0.205),
    ("naive-mcts", 2000): (-1.181, 0.902, 0.227),
    ("naive-mcts", 5000): (-1.169, 0.938, 0.247),
    ("naive-mcts", 10000): (-1.140, 0.935, 0.292),
}
# Log-likelihoods and then scores, by FEATURE_SETS.
TABLE_2: dict[Teacher, tuple[tuple[float, ...], tuple[float, ...]]] = {
    WORKER_RUSH: ((-1.146, -0.892, -0.780), (0.288, 0.518, 0.530)),
    ("lsi", 500): ((-1.245, -1.229, -1.217), (0.110, 0.187, 0.245)),
    ("lsi", 10000): ((-1.198, -1.146, -1.115), (0.207, 0.284, 0.298)),
    ("naive-mcts", 500): ((-1.225, -1.206, -1.195), (0.116, 0.197, 0.250)),
    ("naive-mcts", 10000): ((-1.173, -1.140, -1.113), (0.205, 0.292, 0.259)),
}
# The same, by SHARES. The paper prints -1.510 for LSI's second, presumably for -1.150.
TABLE_3: dict[Teacher, tuple[tuple[float, ...], tuple[float, ...]]] = {
    WORKER_RUSH: ((-0.908, -0.891, -0.878, -0.892), (0.547, 0.553, 0.568, 0.518)),
    ("lsi", 500): ((-1.234, -1.230, -1.229, -1.229), (0.152, 0.190, 0.192, 0.187)),
    ("lsi", 10000): ((-1.150, -1.150, -1.149, -1.146), (0.273, 0.291, 0.265, 0.284)),
    ("naive-mcts", 500): ((-1.215, -1.211, -1.205, -1.206), (0.102, 0.138, 0.188, 0.197)),
    ("naive-mcts", 10000): ((-1.154, -1.146, -1.148, -1.140), (0.294, 0.209, 0.216, 0.292)),
}
# The legal actions, and how many hold each of MASSES.
TABLE_4 = {
    "fs1": (5.02, 3.75, 3.54, 1.90),
    "fs2": (5.02, 3.91, 3.33, 1.77),
    "fs3": (5.02, 4.00, 3.16, 1.71),
}
UNITS = 19.49
# Scores by the tree's teacher and FEATURE_SETS. The playouts follow WorkerRush's model.
TABLE_5: dict[Teacher, tuple[float, ...]] = {
    WORKER_RUSH: (0.935, 0.921, 0.893),
    ("naive-mcts", 5000): (0.946, 0.901, 0.894),
    ("naive-mcts", 10000): (0.937, 0.922, 0.897),
}
FILTERS = {0.0: 0.876, 0.25: 0.814}  # scores with a uniform tree that drops this share of actions
