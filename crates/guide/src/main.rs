//! The operator that `docs/design/writing-an-engine.md` builds.

include!(concat!(env!("OUT_DIR"), "/main.rs"));
