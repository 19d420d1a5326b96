//! End-to-end tests. Run them with `cargo xtask e2e [FILTER]`; outside the lab they fail.
//!
//! Those with `short_` in their name also run in `cargo xtask test`.

mod backups;
mod cassandra;
mod config_text;
mod dashboards;
mod drill;
mod etcd;
mod installation;
mod leadership;
mod lookouts;
mod lost_quorum;
mod manual;
mod models;
mod monitoring;
mod moving_in;
mod namesakes;
mod neighbours;
mod operator_upgrade;
mod plugin;
mod production;
mod search;
mod security;
mod zookeeper;
