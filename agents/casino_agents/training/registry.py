"""The built-in algorithms by name. This file imports nothing, so help can list them."""

ALGORITHMS = {
    "ppo": "casino_agents.training.algorithms.ppo:PPOLearner",
    "dqn": "casino_agents.training.algorithms.dqn:DQNLearner",
    "dmc": "casino_agents.training.algorithms.dmc:DMCLearner",
    "mmd": "casino_agents.training.algorithms.mmd:MMDLearner",
    "expert": "casino_agents.training.algorithms.expert:ExpertLearner",
    "clone": "casino_agents.training.algorithms.clone:CloneLearner",
    "nfsp": "casino_agents.training.algorithms.nfsp:NFSPLearner",
}
