"""The built-in algorithms, one file each. This registry imports nothing, so help can list it."""

ALGORITHMS = {
    "ppo": "casino_agents.training.algorithms.ppo:PPOLearner",
    "dqn": "casino_agents.training.algorithms.dqn:DQNLearner",
    "dmc": "casino_agents.training.algorithms.dmc:DMCLearner",
    "mmd": "casino_agents.training.algorithms.mmd:MMDLearner",
    "expert": "casino_agents.training.algorithms.expert:ExpertLearner",
    "clone": "casino_agents.training.algorithms.clone:CloneLearner",
    "nfsp": "casino_agents.training.algorithms.nfsp:NFSPLearner",
}
