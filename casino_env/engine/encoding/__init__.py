"""What the environments add to the rules: actions, observations, rewards and episodes."""
