//! An engine, with its type erased, so that one executable can hold several.

use std::pin::Pin;
use std::process::ExitCode;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rackwright_core::Database;
use rackwright_core::api::{Info, Names, Refusal};
use rackwright_core::engine::model::Model;
use rackwright_core::internal::{Memo, crd, refusals_of};
use rackwright_runtime::Controller;
use rackwright_runtime::launcher::{self, Identity};
use rackwright_simulator::preview::{self, Manifest, Preview};
use serde_json::Value;

type Launching = Pin<Box<dyn Future<Output = Result<ExitCode, launcher::Error>>>>;

/// An engine that an executable has. [`register`] makes it.
#[derive(Clone, Copy)]
pub struct Registered {
    pub(crate) info: Info,
    pub(crate) crd: fn() -> Value,
    pub(crate) serve: fn(&mut Controller),
    pub(crate) launch: fn(Identity) -> Launching,
    pub(crate) refusals: fn(&str, Value) -> Vec<Refusal>,
    pub(crate) preview: fn(Option<&Manifest>, &Manifest, Timestamp) -> Result<Preview, preview::Error>,
}

/// Takes an engine by its model, which `plan` runs on.
pub const fn register<M: Model>() -> Registered {
    Registered {
        info: M::Engine::INFO,
        crd: crd::<M::Engine>,
        serve: Controller::serve::<M::Engine>,
        launch: |identity| Box::pin(launcher::run::<M::Engine>(identity)),
        refusals: |name, spec| {
            refusals_of::<M::Engine>(&Memo::default(), &Names::new::<M::Engine>(name, "default"), spec)
        },
        preview: preview::preview::<M>,
    }
}

pub fn named(engines: &[Registered], name: &str) -> Result<Registered> {
    engines.iter().copied().find(|engine| engine.info.name == name).with_context(|| {
        let names: Vec<&str> = engines.iter().map(|engine| engine.info.name).collect();
        format!("there is no engine {name:?}; the engines are: {}", names.join(", "))
    })
}
