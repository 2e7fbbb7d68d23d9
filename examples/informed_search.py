"""Record games, learn a model from them, and look inside the search that it guides."""

import playout

games = [playout.play("worker-rush", "random-biased", seed=seed).replay for seed in range(50)]
training = playout.learn(playout.load_dataset(games, "fs2", bot="worker-rush"))
print(f"Held-out log-likelihood: {training.log_likelihood:.3f}")

bot = playout.make_bot("informed-mcts:playouts=2000", rollout=training.model, tree=training.model)
result = bot.search(playout.load_state("OneBaseWorker8x8"), player=0)
for arm in result.arms:
    print(f"{arm.order}: prior {arm.prior:.2f}, {arm.visits} visits, mean {arm.mean:+.3f}")
