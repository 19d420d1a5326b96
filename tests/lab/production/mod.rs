//! The specs that production teams have, and the clients and tools that they put beside a cluster.

mod cassandra;
mod objects;
mod search;
mod volumes;
