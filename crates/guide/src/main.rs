//! The operator that `docs/writing-an-engine.md` builds.

include!(concat!(env!("OUT_DIR"), "/main.rs"));
