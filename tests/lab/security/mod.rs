//! TLS and credentials. Every other test runs under `restricted` too, with peer TLS on and a search for leaks.

mod defaults;
mod engines;
mod expiry;
mod leaks;
mod modes;
mod policies;
mod ports;
mod rotation;
mod tenants;
