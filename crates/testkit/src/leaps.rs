//! `rackwright plan` leaps over members whose turns are alike. It must say what planning each step says.

use rackwright_core::engine::model::Model;
pub use rackwright_simulator::preview::preview;
use rackwright_simulator::preview::{Manifest, step_by_step};
use serde_json::{Value, json};

/// Enough for a leap within each of three racks.
const MEMBERS: u32 = 25;

/// A cluster of three racks, with these merge patches.
pub fn manifest<M: Model>(patches: &[&Value]) -> Manifest {
    let racks = json!([{"name": "a"}, {"name": "b"}, {"name": "c"}]);
    let mut spec = json!({"version": M::UPGRADE[0], "replicas": MEMBERS, "storage": {"size": "1Gi"}, "racks": racks});
    patches.iter().for_each(|patch| json_patch::merge(&mut spec, patch));
    Manifest {
        name: "test".into(),
        namespace: "lab".into(),
        paused_by_annotation: false,
        is_of_first_release: false,
        spec,
    }
}

/// Compares the two for a new cluster, for edits that suit any engine, and for these pairs of an origin and an edit.
///
/// # Panics
/// If they differ.
pub fn check<M: Model>(own: &[(Value, Value)]) {
    let shared = [
        (json!({}), json!({"replicas": MEMBERS + 12, "heap": "99Mi"})),
        (json!({}), json!({"replicas": MEMBERS - 2, "version": M::UPGRADE[1]})),
        (json!({}), json!({"storage": {"size": "2Gi"}})),
        (json!({}), json!({"racks": [{"name": "a"}, {"name": "b"}, {"name": "d"}]})),
        (json!({}), json!({"heap": "99Mi", "rollout": {"limit": 11}})),
        (json!({}), json!({"heap": "99Mi", "rollout": {"minReadySeconds": 5}})),
        (json!({}), json!({"heap": "99Mi", "maintenanceWindows": [{"schedule": "0 2 * * *", "duration": "4h"}]})),
        (json!({}), json!({"heap": "99Mi", "stopped": true})),
        (json!({}), json!({"tls": {"peer": {"mode": "Optional"}}})),
        (json!({"stopped": true}), json!({"stopped": null, "replicas": MEMBERS + 8})),
    ];
    let both = |old: Option<&Manifest>, new: &Manifest| {
        let (leaping, stepping) =
            (preview::<M>(old, new, Default::default()).unwrap(), step_by_step::<M>(old, new).unwrap());
        for (at, (leapt, stepped)) in leaping.steps.iter().zip(&stepping.steps).enumerate() {
            assert_eq!(leapt, stepped, "step {at} to {}", new.spec);
        }
        assert_eq!((leaping.steps.len(), leaping.warnings), (stepping.steps.len(), stepping.warnings), "{}", new.spec);
        let (leapt, stepped) = (leaping.waiting.map(|it| it.message), stepping.waiting.map(|it| it.message));
        assert_eq!((leaping.refusals, leapt), (stepping.refusals, stepped), "{}", new.spec);
    };
    both(None, &manifest::<M>(&[]));
    for (origin, edit) in shared.iter().chain(own) {
        both(Some(&manifest::<M>(&[origin])), &manifest::<M>(&[origin, edit]));
    }
}
