"""The writer's steps as training data: rollouts, rewards and rows. None of it needs torch."""
