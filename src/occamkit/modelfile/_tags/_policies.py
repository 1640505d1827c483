"""The tags of policies and of their parts."""

TAGS = {
    "lspi": "occamkit.rl.batch:LSPI",
    "lstd": "occamkit.rl.batch:LSTD",
    "lstdq": "occamkit.rl.batch:LSTDQ",
    "binary_action_search": "occamkit.rl.batch:BinaryActionSearch",
    "log_coverage": "occamkit.rl.batch._coverage:Coverage",
    "state_bumps": "occamkit.rl.batch._default_basis:Bumps",
    "state_table": "occamkit.rl.batch._default_basis:StateTable",
    "one_hot_states": "occamkit.rl.planning:OneHotStates",
    "chain_powers": "occamkit.rl.domains._chain_walk:ChainPowers",
    "chain_gaussians": "occamkit.rl.domains._chain_walk:ChainGaussians",
    "pendulum_basis": "occamkit.rl.domains._pendulum:PendulumBasis",
    "bicycle_basis": "occamkit.rl.domains._bicycle:BicycleBasis",
    "cosine_basis": "occamkit.rl.domains._cosines:Cosines",
    "tile_coding": "occamkit.rl.online:TileCoding",
    "table_policy": "occamkit.workflow.policy:TablePolicy",
    "table_policy_rule": "occamkit.workflow.policy:Rule",
    "table_policy_column": "occamkit.workflow.policy._states:StateColumn",
}
