//! Reading many runs: findings, rates, replays and retention.
